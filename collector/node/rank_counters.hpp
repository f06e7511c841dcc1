#pragma once

#include <map>
#include <memory>

#include "collector/journal/sections.hpp"
#include "libcore/events/counter_set.hpp"
#include "libcore/link/messages.hpp"

namespace mpitally {

// The collector's copies of a rank's counters, which stay readable after the rank has died.
class RankCounters {
 public:
  using Readings = std::vector<events::CounterReading>;

  explicit RankCounters(events::EventPlan plan) : plan_(std::move(plan)) {}

  void adopt(const link::Counters& message, std::vector<FileDescriptor> descriptors);
  void drop(segment::RecordId thread) { threads_.erase(thread); }

  // Both are empty where the counters were never handed over, or cannot be read.
  Readings read_totals() const;
  Readings read_thread(segment::RecordId thread) const;

  // The plan's events over a span of `seconds` in which the counters grew by `growth` and at whose
  // end they stood at `latest`. With empty readings, nothing is counted.
  void evaluate(const Readings& growth, const Readings& latest, double seconds,
                std::vector<pages::EventCell>& cells) const;

 private:
  events::EventPlan plan_;
  std::vector<std::unique_ptr<events::CounterSet>> totals_;
  std::size_t expected_totals_ = 0;
  std::map<segment::RecordId, std::unique_ptr<events::CounterSet>> threads_;
};

}  // namespace mpitally
