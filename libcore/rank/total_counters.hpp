// The counters behind a rank's totals, which cover all of its threads.
//
// Linux can hand a counter down to new threads, but cannot then read one thread's share of it, so
// regions would need each event a second time. That is free for software events. Where events take
// a thread's few hardware counters, each thread gets one set as it starts, for both uses.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "libcore/events/counter_set.hpp"

namespace mpitally::rank {

struct Session;
struct Thread;

// All that a collector must be told, since it may be greeted only after MPI_Init.
struct TotalCounters {
  struct Part {
    std::uint64_t number = 0;
    // Null if there was no room for its descriptors, so that only the collector has them.
    std::shared_ptr<events::CounterSet> set;
  };

  std::map<pid_t, Part> parts;
  std::vector<std::unique_ptr<events::CounterSet>> presence;
  std::uint64_t parts_begun = 0;
  std::vector<events::CounterReading> ended;  // the sums of the parts that have ended
  bool are_whole = false;                     // each thread that was there at the start has a part
  // While the task clock waits for the end of MPI_Init: the process's CPU time when that began.
  std::optional<std::uint64_t> cpu_ns_before;
  bool lack_thread = false;  // a later one is in neither `parts` nor `ended`
};

// Call it once, on the thread that starts the session.
//
// Whoever opens a host's first perf event waits 10 to 23 ms for the kernel. If the only event is
// the task clock, the process's CPU time stands in during MPI_Init, while the collector's sampler
// does that.
void count_all_threads(Session& session, bool mpi_is_starting);
// Opens the task clock, if that has waited. The session's mutex must be held.
void count_after_mpi_init(Session& session);

// Sends all of the process's counters to a collector that has only now been greeted. The session's
// mutex must be held.
void hand_over_counters(Session& session);

// Gives the calling thread the counters for its regions, or on failure none.
void open_region_counters(Session& session, Thread& thread);

// In a forked child: closes its copies of all the counters. The session's mutex must be held.
void drop_counters(Session& session);

}  // namespace mpitally::rank
