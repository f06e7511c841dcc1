// Aggregates that say which ranks held the others up, and when. `summarise` makes them from the
// collectives, timeline and regions tables, which are too large to read for every report.
#pragma once

#include "collector/store/rows.hpp"

namespace mpitally {

// The sampled instances of one call of a synchronising collective that have all their members. In
// each, the member that took least time arrived last, and the others waited for the difference.
struct WaitingSummaryRow {
  std::int32_t region_id = -1;
  std::int32_t site_id = 0;
  std::int64_t samples = 0;  // one for each member of each instance; the times are their sums
  double seconds = 0;
  double waiting_seconds = 0;
  double delay_seconds = 0;  // as if the last member had waited as long as the others did
};

// The part of a WaitingSummaryRow's waiting for which one rank was last.
struct LateRankRow {
  std::int32_t region_id = -1;
  std::int32_t site_id = 0;
  std::int32_t rank = 0;
  double waiting_seconds = 0;
};

// A rank whose time outside MPI in an uneven region is nearer the largest than the mean. It has
// event values.
struct SlowRankRow {
  std::int32_t region_id = 0;
  std::int32_t rank = 0;
  double useful_seconds = 0;
};

// One of the equal parts of the time between MPI_Init and MPI_Finalize.
struct IntervalRow {
  double start = 0;
  double end = 0;
  double run_seconds = 0;          // the most of any rank
  double host_useful_seconds = 0;  // the largest mean of a host's ranks
  Spread useful_seconds;
};

// What one rank's timeline shows.
struct TrendRow {
  std::int32_t rank = 0;
  double slow_since = not_measured;       // when it began to spend longer outside MPI than the mean
  double resident_growth = not_measured;  // bytes a second; 0 unless it was steady
  double io_blocked_seconds = not_measured;  // outside MPI and off the CPU while data was moved
};

}  // namespace mpitally
