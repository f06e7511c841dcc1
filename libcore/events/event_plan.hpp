// From the names that a user gives to the counters that the kernel is asked for, and back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace mpitally::events {

inline constexpr std::size_t max_counters = 64;

// A counter's value, or the difference of two values.
struct CounterReading {
  std::uint64_t value = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
};

// One perf event.
struct Counter {
  std::string name;
  std::uint32_t type = 0;
  std::uint64_t config = 0;

  static void fields(auto& self, auto& visit) { visit(self.name, self.type, self.config); }
};

// One name of the user's list, or one member of a named group.
struct PlannedEvent {
  std::string name;  // as the user gave it
  // The same for every spelling of an event: its preset where it has one (PAPI_TOT_INS for
  // `instructions`), else its perf name (`page-faults`), else its native name.
  std::string meaning;
  std::string unit;        // "count" or "ns"
  std::string definition;  // the native events and the formula behind it, for people
  bool measured = false;
  // If not measured, why not, with the nearest name. Otherwise any caveat.
  std::string reason;
  bool instant = false;  // a region keeps its value at the end, not the difference

  static void fields(auto& self, auto& visit) {
    visit(self.name, self.meaning, self.unit, self.definition, self.measured, self.reason,
          self.instant);
  }
};

struct EventPlan {
  std::vector<PlannedEvent> events;
  std::vector<Counter> counters;  // at most max_counters

  static void fields(auto& self, auto& visit) { visit(self.events, self.counters); }
};

// Plans a list as MPITALLY_EVENTS holds it; without one, the default events. Every event is tried
// on the calling thread. A default that cannot be counted is listed, with its reason.
EventPlan plan_events(const std::optional<std::string>& list);

struct EventValue {
  double value = 0;     // scaled up where coverage is below 1
  double coverage = 1;  // the share of the time for which it was counted
};

// An event's value over a span of `seconds` in which the plan's counters grew by `readings`.
// Nothing if it was not counted. Safe with a plan that was decoded from any bytes.
std::optional<EventValue> evaluate(const PlannedEvent& event,
                                   std::span<const CounterReading> readings, double seconds);

}  // namespace mpitally::events
