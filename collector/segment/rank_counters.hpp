#pragma once

#include <map>
#include <memory>
#include <optional>

#include "collector/journal/sections.hpp"
#include "collector/segment/segment_index.hpp"
#include "libcore/events/counter_set.hpp"
#include "libcore/local_link/counters_message.hpp"
#include "libcore/segment/set_aside.hpp"

namespace mpitally {

// The collector's copies of a rank's counters, which stay readable after the rank has died.
class RankCounters {
 public:
  using Readings = std::vector<events::CounterReading>;

  RankCounters(events::EventPlan plan, pid_t pid);

  void adopt(const link::Counters& message, std::vector<FileDescriptor> descriptors);
  // Within MPI_Init, the rank's CPU time may stand in for its task clock. Unlike a counter, that
  // cannot be read once the rank has gone.
  void note_cpu_time();
  void drop(segment::RecordId thread) { threads_.erase(thread); }

  // Whether an MPI call reads the counters twice, and so costs as much as a region does.
  bool are_read_around_calls() const { return !plan_.twins.empty(); }

  // Both are empty where the counters were never handed over, or cannot be read.
  Readings read_totals(const SegmentIndex& index) const;
  // Without the profiler's own events, as the thread's regions have them.
  Readings read_thread(const SegmentIndex::Thread& thread) const;

  // The plan's events over a span of `seconds` in which the counters grew by `growth` and at whose
  // end they stood at `latest`. With empty readings, nothing is counted.
  void evaluate(const Readings& growth, const Readings& latest, double seconds,
                std::vector<pages::EventCell>& cells) const;

 private:
  Readings read_parts() const;
  Readings read_set_of(const SegmentIndex::Thread& thread) const;
  std::vector<segment::SetAside::Snapshot> set_aside_by(const SegmentIndex::Thread& thread) const;
  Readings read_set_aside(const SegmentIndex& index) const;

  events::EventPlan plan_;
  pid_t pid_;
  std::optional<std::uint64_t> cpu_ns_before_;
  Readings cpu_time_;  // since then
  std::map<std::uint64_t, std::shared_ptr<events::CounterSet>> parts_;
  Readings ended_;  // the sums of the parts whose threads have ended
  std::uint64_t parts_begun_ = 0;
  std::vector<std::unique_ptr<events::CounterSet>> presence_;
  bool has_totals_ = false;
  bool lacks_thread_ = false;
  std::map<segment::RecordId, std::shared_ptr<events::CounterSet>> threads_;
};

}  // namespace mpitally
