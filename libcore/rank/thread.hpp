#pragma once

#include <memory>

#include "libcore/events/counter_set.hpp"
#include "libcore/rank/thread_state.hpp"

namespace mpitally::rank {

// Threads beyond this many take over the number and the tree of one that has ended, so that a
// program which keeps starting threads needs bounded memory.
inline constexpr std::size_t max_distinct_threads = 1024;

// All of a thread's state. Every ThreadState is one.
struct Thread : ThreadState {
  RegionNode top;
  PairTable<RegionNode> regions;  // by a hash of the name, and the parent
  // Regions begun but given no node, innermost of all that are open.
  std::uint64_t hidden_depth = 0;
  RegionNode stand_in;  // for a region that not even an overflow record takes
  bool regions_overflow = false;
  bool calls_overflow = false;
  segment::CallRecord* last_resort = nullptr;  // for calls that not even an overflow record takes

  // Opened at the thread's first region.
  bool has_regions = false;
  std::unique_ptr<events::CounterSet> counters;
  std::size_t counter_count = 0;
  events::CounterReading readings[events::max_counters];
  events::CounterReading before_own_work[events::max_counters];
};

inline Thread& full(ThreadState& state) {
  return static_cast<Thread&>(state);
}

}  // namespace mpitally::rank
