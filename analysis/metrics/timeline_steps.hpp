#pragma once

#include <functional>
#include <span>

#include "collector/store/profile.hpp"

namespace mpitally::analysis {

// What a rank did between two readings. Rates are per second, and NaN where not measured.
struct TimelineStep {
  std::int32_t rank = 0;
  double begin = 0;
  double end = 0;
  double mpi_share = not_measured;  // of the part between MPI_Init and MPI_Finalize
  double call_rate = not_measured;
  double cpus = not_measured;
  double resident_bytes = not_measured;  // at the end
  double read_rate = not_measured;
  double write_rate = not_measured;
  std::span<const double> event_rates;
};

// By rank, then time. A rank's first step begins when the rank does.
void for_each_timeline_step(const Profile& profile,
                            const std::function<void(const TimelineStep&)>& visit);

}  // namespace mpitally::analysis
