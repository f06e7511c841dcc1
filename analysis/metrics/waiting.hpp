#pragma once

#include <cstdint>
#include <vector>

#include "collector/store/profile.hpp"

namespace mpitally::analysis {

struct LateRank {
  std::int32_t rank = 0;
  double share = 0;  // of the waiting, for which it was the last to arrive
};

// The time in one call of a synchronising collective, split by the sample of its instances. Times
// are means over the ranks that make the call.
struct Waiting {
  std::int32_t region_id = -1;
  std::int32_t site_id = 0;
  std::int32_t ranks = 0;
  double calls = 0;     // of one rank
  double coverage = 0;  // the share of the calls that the sample holds
  double waiting_seconds = 0;
  double transfer_seconds = 0;
  double delay_seconds = 0;    // the waiting of those that were not last
  std::vector<LateRank> late;  // largest share first
};

// Most waiting first.
std::vector<Waiting> split_collectives(const Profile& profile);

// Ranks leave even a perfectly timed collective some microseconds apart.
inline bool is_real_waiting(const Waiting& waiting) {
  return waiting.delay_seconds > 10e-6 * waiting.calls;
}

// The ranks that caused most of the waiting, ascending. None if it is less than `least_seconds`, or
// if they may only have been waiting for a CPU.
std::vector<std::int32_t> late_ranks(const Profile& profile, const Waiting& waiting,
                                     double least_seconds);

}  // namespace mpitally::analysis
