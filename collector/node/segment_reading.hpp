#pragma once

#include <optional>

#include "collector/node/rank_counters.hpp"
#include "collector/node/segment_index.hpp"

namespace mpitally {

// A rank's clock, as the collector reads it.
struct RankClock {
  ClockSource source;
  Ticks started;
  double seconds_per_tick;
  std::optional<Ticks> ended;

  Ticks now() const { return ended ? *ended : read_clock(source); }
};

// All that a segment holds at one time. It is kept between readings, to reuse its memory.
struct SegmentReading {
  segment::Phase phase = segment::Phase::started;
  std::optional<std::int32_t> abort_code;
  // Without what only the kernel or the collector knows.
  pages::Status status;
  std::vector<pages::Region> regions;
  std::vector<pages::Call> calls;
  std::vector<pages::Peer> peers;
  std::vector<pages::Member> members;
  bool wants_collectives = true;  // if not, they are left as they were
  std::vector<pages::Collective> collectives;
};

// Reads without ever waiting for the rank. Throws SegmentDamage, leaving `reading` meaningless.
void read_segment(SegmentIndex& index, const RankClock& clock, RankCounters& counters,
                  SegmentReading& reading);

}  // namespace mpitally
