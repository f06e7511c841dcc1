#pragma once

#include <sys/types.h>

#include <memory>
#include <span>
#include <vector>

#include "libcore/events/event_plan.hpp"
#include "libcore/system/file_descriptor.hpp"

namespace mpitally::events {

// The running counters of a plan, for one thread or for a thread and those that it starts.
class CounterSet {
 public:
  // Counts the calling thread, which alone may read the set. Null, with errno set, on failure.
  static std::unique_ptr<CounterSet> for_this_thread(const EventPlan& plan);
  // Counts the thread `tid` and every thread that descends from it from now on.
  static std::unique_ptr<CounterSet> for_thread_family(const EventPlan& plan, pid_t tid);
  // Reads, in another process, the set whose `descriptors` these are. Null if they do not fit.
  static std::unique_ptr<CounterSet> adopt(const EventPlan& plan,
                                           std::vector<FileDescriptor> descriptors);

  // Closes the descriptors and touches nothing else of the counters, so a forked child may do it.
  ~CounterSet();

  // Fills in one reading for each of the plan's counters. False if they cannot be read.
  bool read(std::span<CounterReading> readings) noexcept;
  std::vector<int> descriptors() const;
};

}  // namespace mpitally::events
