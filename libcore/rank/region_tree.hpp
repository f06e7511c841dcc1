// A thread's tree of regions: entering and leaving its nodes, and growing it.
#pragma once

#include "libcore/rank/region_counters.hpp"
#include "libcore/rank/thread.hpp"

namespace mpitally::rank {

[[gnu::always_inline]] inline void enter_region(Thread& thread, RegionNode& node) {
  segment::RegionRecord& record = *node.record;
  thread.region = &node;
  thread.guess = &node.after_begin;
  record.calls.add(1);
  record.time.start(thread.counting ? count_begin(thread, record) : read_clock(thread.clock));
}

[[gnu::always_inline]] inline void leave_region(Thread& thread, RegionNode& node) {
  thread.region = node.parent;
  thread.guess = &node.after_end;
  const Ticks now = read_clock(thread.clock);
  node.record->time.stop(now);
  if (thread.counting) count_end(thread, *node.record, now);
}

inline bool is_off() {
  return mode.load(std::memory_order_relaxed) == Mode::off;
}

// What mpitally_region_begin and mpitally_region_end do when the quick case does not apply.
int begin_unexpected_region(const char* name) noexcept;
int end_unexpected_region(const char* name) noexcept;

void close_all_regions(Thread& thread) noexcept;

}  // namespace mpitally::rank
