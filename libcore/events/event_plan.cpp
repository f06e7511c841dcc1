#include "libcore/events/event_plan.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>

#include "libcore/events/catalogue.hpp"
#include "libcore/events/cpus.hpp"
#include "libcore/events/event_list.hpp"
#include "libcore/events/outside_mpi.hpp"
#include "libcore/events/schedule.hpp"
#include "libcore/settings/quantity.hpp"
#include "libcore/settings/settings.hpp"

namespace mpitally::events {
namespace {

// A plan goes to the collector in one packet, of which it may take half.
constexpr std::size_t max_plan_kilobytes = 96;

class Planner {
 public:
  explicit Planner(bool multiplex)
      : catalogue_(Catalogue::from_environment()),
        schedule_({.multiplex = multiplex, .trusts_task_clock = true}) {}

  bool add(const ListedEvent& listed) {
    PlannedEvent& event = events_.emplace_back();
    event.name = event.meaning = listed.name;
    event.unit = "count";
    event.instant = listed.instant;
    if (events_.size() > max_listed_events) {
      return end_list(std::to_string(max_listed_events) + " events");
    }
    const auto definition = catalogue_.find(listed.name);
    if (definition) {
      event.meaning = definition->meaning;
      event.unit = definition->unit();
      event.definition = definition->formula_text();
      bytes_ += definition->formula.size() * sizeof(Step);
    } else {
      event.reason = catalogue_.explain(listed.name, definition.refusal());
    }
    bytes_ +=
        event.name.size() + event.meaning.size() + event.definition.size() + event.reason.size();
    if (bytes_ > max_plan_kilobytes << 10) {
      return end_list(std::to_string(max_plan_kilobytes) + " kB of names and formulas");
    }
    if (!definition) return false;
    const auto refusal = schedule_.add(*definition);
    if (refusal) event.reason = refusal->reason;
    event.measured = !refusal;
    return event.measured;
  }

  void add_list(std::string_view list) {
    const auto is_undefined = [&](std::string_view name) {
      const auto definition = catalogue_.find(name);
      return !definition && definition.refusal().cause == Cause::unsupported;
    };
    for (const ListedEvent& event : parse_event_list(list, is_undefined)) {
      if (!has_ended_) add(event);
    }
  }

  EventPlan finish() {
    EventPlan plan = schedule_.plan();
    auto scheduled = plan.events.begin();
    for (PlannedEvent& event : events_) {
      if (!event.measured) continue;
      scheduled->name = event.name;
      scheduled->instant = event.instant;
      event = std::move(*scheduled++);
    }
    plan.events = std::move(events_);
    plan.warnings = catalogue_.faults();
    return plan;
  }

 private:
  // Makes the newest event the last, and one that is not counted.
  bool end_list(const std::string& limit) {
    constexpr std::size_t longest_name = 100;
    PlannedEvent& event = events_.back();
    event.name.resize(std::min(event.name.size(), longest_name));
    event.meaning = event.name;
    event.definition = {};
    event.reason = "a list holds at most " + limit + ", so this one and any after it are left out";
    has_ended_ = true;
    return false;
  }

  Catalogue catalogue_;
  Schedule schedule_;
  std::vector<PlannedEvent> events_;
  std::size_t bytes_ = 0;
  bool has_ended_ = false;
};

// PAPI multiplexes only when asked to. We do unless asked not to.
bool may_multiplex() {
  return parse_switch(variable("PAPI_MULTIPLEX").value_or("")).value_or(true);
}

bool counts_hardware_preset(const EventPlan& plan) {
  const auto is_preset = [](const PlannedEvent& event) {
    return event.measured && event.meaning.starts_with("PAPI_");
  };
  return std::any_of(plan.events.begin(), plan.events.end(), is_preset) &&
         std::any_of(plan.counters.begin(), plan.counters.end(), uses_core_pmu);
}

}  // namespace

EventPlan plan_events(const std::optional<std::string>& list) {
  EventPlan plan = plan_plain_events(list);
  add_twins_outside_mpi(plan);
  return plan;
}

EventPlan plan_plain_events(const std::optional<std::string>& list) {
  Planner planner(may_multiplex());
  if (list && !is_blank_list(*list)) {
    planner.add_list(*list);
    EventPlan plan = planner.finish();
    const auto notice = counts_hardware_preset(plan) ? unknown_cpu_notice() : std::nullopt;
    if (notice) plan.warnings.push_back(*notice);
    return plan;
  }
  const bool instructions = planner.add({"instructions"});
  const bool cycles = planner.add({"cycles"});
  if (!instructions && !cycles) planner.add({"task-clock"});
  return planner.finish();
}

EventPlan presence_plan() {
  return {.counters = {{"dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY}}};
}

std::optional<ExactValue> evaluate_exactly(const PlannedEvent& event,
                                           std::span<const CounterReading> readings,
                                           double seconds) {
  if (!event.measured) return std::nullopt;
  readings = readings.first(std::min(readings.size(), max_counters));
  std::array<long double, max_counters> values;
  double coverage = 1;
  for (const Step& step : event.formula) {
    if (step.kind != Step::Kind::input) continue;
    if (step.input >= readings.size()) return std::nullopt;
    const CounterReading& reading = readings[step.input];
    values[step.input] = static_cast<long double>(reading.value);
    if (reading.running_ns >= reading.enabled_ns) continue;
    if (reading.running_ns == 0) return std::nullopt;
    const double share =
        static_cast<double>(reading.running_ns) / static_cast<double>(reading.enabled_ns);
    if (event.scaled) values[step.input] /= share;
    coverage = std::min(coverage, share);
  }
  const auto value = compute(event.formula, std::span(values).first(readings.size()), seconds);
  if (!value) return std::nullopt;
  return ExactValue{*value, coverage};
}

std::optional<EventValue> evaluate(const PlannedEvent& event,
                                   std::span<const CounterReading> readings, double seconds) {
  const auto exact = evaluate_exactly(event, readings, seconds);
  if (!exact) return std::nullopt;
  return EventValue{static_cast<double>(exact->value), exact->coverage};
}

}  // namespace mpitally::events
