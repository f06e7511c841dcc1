#include "collector/segment/rank_counters.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <stdexcept>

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

events::CounterReading remainder_of(const events::CounterReading& whole,
                                    const events::CounterReading& part) {
  return whole - events::CounterReading{std::min(part.value, whole.value),
                                        std::min(part.enabled_ns, whole.enabled_ns),
                                        std::min(part.running_ns, whole.running_ns)};
}

}  // namespace

RankCounters::RankCounters(events::EventPlan plan, pid_t pid)
    : plan_(std::move(plan)), pid_(pid), ended_(plan_.counters.size()) {
  const auto is_opened = [&](std::uint32_t counter) { return counter < plan_.opened_counters(); };
  if (!std::all_of(plan_.twins.begin(), plan_.twins.end(), is_opened))
    throw std::runtime_error("a rank's plan of events is damaged");
}

void RankCounters::adopt(const link::Counters& message, std::vector<FileDescriptor> descriptors) {
  using News = link::Counters::News;
  const auto part = parts_.find(message.set);
  switch (message.news) {
    case News::part:
      ++parts_begun_;
      if (auto set = events::CounterSet::adopt(plan_, std::move(descriptors))) {
        parts_[message.set] = std::move(set);
      } else {
        lacks_thread_ = true;
      }
      return;
    case News::presence:
      presence_.push_back(
          events::CounterSet::adopt(events::presence_plan(), std::move(descriptors)));
      return;
    case News::whole:
      has_totals_ = !lacks_thread_ && parts_begun_ > 0 &&
                    std::find(presence_.begin(), presence_.end(), nullptr) == presence_.end();
      return;
    case News::ended:
      if (part == parts_.end()) return;
      if (!part->second->add_to(ended_)) lacks_thread_ = true;
      parts_.erase(part);
      return;
    case News::past:
      parts_begun_ += message.set;
      for (std::size_t at = 0; at < std::min(ended_.size(), message.readings.size()); ++at)
        ended_[at] += message.readings[at];
      return;
    case News::missed:
      lacks_thread_ = true;
      return;
    case News::regions:
      threads_[message.thread] = part != parts_.end()
                                     ? part->second
                                     : events::CounterSet::adopt(plan_, std::move(descriptors));
      return;
    case News::cpu_time:
      if (message.readings.size() == 1 && plan_.counters.size() == 1)
        cpu_ns_before_ = message.readings[0].value;
      note_cpu_time();
      return;
  }
}

void RankCounters::note_cpu_time() {
  clockid_t clock{};
  if (!cpu_ns_before_ || has_totals_ || pid_ <= 0 || ::clock_getcpuclockid(pid_, &clock) != 0)
    return;
  if (const std::uint64_t now = read_nanoseconds(clock); now >= *cpu_ns_before_)
    cpu_time_ = {{now - *cpu_ns_before_}};
}

RankCounters::Readings RankCounters::read_parts() const {
  if (!has_totals_) return {};
  // Read first, so that time which passes meanwhile does not seem to be missing.
  Readings present(1);
  for (const auto& set : presence_) {
    if (!set || !set->add_to(present)) return {};
  }
  Readings sums = ended_;
  for (const auto& [number, set] : parts_) {
    if (!set->add_to(sums)) return {};
  }
  // A thread's set misses the moments in which the thread starts and ends. Beyond that, missing
  // time is of threads without a set, and lowers the coverage.
  constexpr std::uint64_t start_and_end_ns = 2'000'000;
  const std::uint64_t all_ns = present.front().enabled_ns;
  const std::uint64_t allowed_ns =
      lacks_thread_ ? 0 : (parts_begun_ + 2) * start_and_end_ns + all_ns / 200;
  for (events::CounterReading& sum : sums) {
    if (sum.enabled_ns + allowed_ns < all_ns) sum.enabled_ns = all_ns;
  }
  return sums;
}

RankCounters::Readings RankCounters::read_set_of(const SegmentIndex::Thread& thread) const {
  const auto found = threads_.find(thread.id);
  Readings readings(plan_.counters.size());
  if (found == threads_.end() || !found->second || !found->second->read(readings)) return {};
  return readings;
}

std::vector<segment::SetAside::Snapshot> RankCounters::set_aside_by(
    const SegmentIndex::Thread& thread) const {
  std::vector<segment::SetAside::Snapshot> snapshots;
  for (std::size_t at = plan_.opened_counters(); at < plan_.counters.size(); ++at)
    snapshots.push_back(segment::tail<const segment::SetAside>(thread.record)[at].read());
  return snapshots;
}

// Empty if it is not known.
RankCounters::Readings RankCounters::read_set_aside(const SegmentIndex& index) const {
  Readings sums(plan_.twins.size());
  for (const SegmentIndex::Thread& thread : index.threads) {
    if (thread.record->uncounted.get() != 0) {
      if (thread.record->last_call.get() != segment::RecordId::none) return {};
      continue;
    }
    const auto snapshots = set_aside_by(thread);
    const bool is_in_mpi = std::any_of(snapshots.begin(), snapshots.end(),
                                       [](const auto& snapshot) { return snapshot.running(); });
    const Readings now = is_in_mpi ? read_set_of(thread) : Readings(plan_.counters.size());
    if (now.empty()) return {};
    for (std::size_t twin = 0; twin < sums.size(); ++twin)
      sums[twin] += snapshots[twin].total(now[plan_.twins[twin]]);
  }
  return sums;
}

RankCounters::Readings RankCounters::read_totals(const SegmentIndex& index) const {
  if (!has_totals_ && index.header().phase.observe() < segment::Phase::running) return cpu_time_;
  if (plan_.twins.empty()) return read_parts();
  const Readings aside = read_set_aside(index);
  Readings sums = read_parts();
  if (sums.empty()) return sums;
  constexpr events::CounterReading never_counted{.enabled_ns = 1};
  for (std::size_t twin = 0; twin < plan_.twins.size(); ++twin) {
    sums[plan_.opened_counters() + twin] =
        aside.empty() ? never_counted : remainder_of(sums[plan_.twins[twin]], aside[twin]);
  }
  return sums;
}

RankCounters::Readings RankCounters::read_thread(const SegmentIndex::Thread& thread) const {
  if (!threads_.contains(thread.id)) return {};
  const auto snapshots = set_aside_by(thread);
  Readings readings = read_set_of(thread);
  if (readings.empty()) return readings;
  const std::size_t opened = plan_.opened_counters();
  for (std::size_t twin = 0; twin < snapshots.size(); ++twin) {
    const events::CounterReading& now = readings[plan_.twins[twin]];
    readings[opened + twin] = now - snapshots[twin].total(now);
  }
  for (std::size_t at = 0; at < opened; ++at) {
    const auto& own = segment::tail<const segment::SharedReading>(thread.record)[at];
    readings[at] = readings[at] - events::CounterReading{own.value.get(), own.enabled_ns.get(),
                                                         own.running_ns.get()};
  }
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
