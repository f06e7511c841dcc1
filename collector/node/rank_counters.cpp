#include "collector/node/rank_counters.hpp"

#include <cmath>

namespace mpitally {
namespace {

pages::EventCell to_cell(const std::optional<events::EventValue>& event) {
  using Form = pages::EventCell::Form;
  if (!event) return {};
  if (event->coverage >= 1 && event->value >= 0 && event->value < 0x1p63 &&
      event->value == std::floor(event->value)) {
    return {.form = Form::whole, .whole = static_cast<std::uint64_t>(event->value)};
  }
  return {
      .form = Form::estimate, .estimate = event->value, .coverage = std::min(event->coverage, 1.0)};
}

// Most events are one counter that ran all the time, and need no arithmetic. Null for any other.
const events::CounterReading* plain_reading(const events::PlannedEvent& event,
                                            const RankCounters::Readings& readings) {
  if (!event.measured || event.formula.size() != 1) return nullptr;
  const events::Step& step = event.formula.front();
  if (step.kind != events::Step::Kind::input || step.input >= readings.size()) return nullptr;
  const events::CounterReading& reading = readings[step.input];
  return reading.running_ns >= reading.enabled_ns && reading.value <= INT64_MAX ? &reading
                                                                                : nullptr;
}

}  // namespace

void RankCounters::adopt(const link::Counters& message, std::vector<FileDescriptor> descriptors) {
  auto set = events::CounterSet::adopt(plan_, std::move(descriptors));
  if (message.thread != segment::RecordId::none) {
    threads_[message.thread] = std::move(set);
    return;
  }
  expected_totals_ = message.sets;
  if (set) totals_.push_back(std::move(set));
}

RankCounters::Readings RankCounters::read_totals() const {
  if (totals_.empty() || totals_.size() != expected_totals_) return {};
  Readings sums(plan_.counters.size());
  Readings readings(sums.size());
  for (const auto& set : totals_) {
    if (!set->read(readings)) return {};
    for (std::size_t index = 0; index < sums.size(); ++index) {
      sums[index].value += readings[index].value;
      sums[index].enabled_ns += readings[index].enabled_ns;
      sums[index].running_ns += readings[index].running_ns;
    }
  }
  return sums;
}

RankCounters::Readings RankCounters::read_thread(segment::RecordId thread) const {
  const auto found = threads_.find(thread);
  Readings readings(plan_.counters.size());
  if (found == threads_.end() || !found->second || !found->second->read(readings)) return {};
  return readings;
}

void RankCounters::evaluate(const Readings& growth, const Readings& latest, double seconds,
                            std::vector<pages::EventCell>& cells) const {
  cells.clear();
  if (growth.empty()) return;
  for (const events::PlannedEvent& event : plan_.events) {
    const Readings& readings = event.instant ? latest : growth;
    const events::CounterReading* plain = plain_reading(event, readings);
    cells.push_back(plain != nullptr ? pages::EventCell{pages::EventCell::Form::whole, plain->value}
                                     : to_cell(events::evaluate(event, readings, seconds)));
  }
}

}  // namespace mpitally
