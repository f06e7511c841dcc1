#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "libcore/events/counter_set.hpp"
#include "libcore/rank/collector_connection.hpp"
#include "libcore/rank/segment_writer.hpp"

namespace mpitally::rank {

struct Thread;

// This process as a rank. It is made at the first region or MPI_Init, and never destroyed.
struct Session {
  struct Module {
    std::string name;
    std::uintptr_t bias;
    segment::RecordId id;
  };

  Settings settings;
  link::Launch launch;
  ClockSource clock = ClockSource::system;
  events::EventPlan plan;
  SegmentWriter segment;

  // Guards the rest, which only slow paths use.
  std::mutex mutex;
  CollectorConnection collector;
  std::vector<std::unique_ptr<events::CounterSet>> totals;
  std::vector<Thread*> threads;
  std::vector<Thread*> idle_threads;  // whose own thread has ended
  std::vector<Module> modules;
};

// Starts the session if no one has tried to. Null if this process is not profiled.
Session* start_session() noexcept;

// Null unless the session has started.
Session* current_session() noexcept;

}  // namespace mpitally::rank
