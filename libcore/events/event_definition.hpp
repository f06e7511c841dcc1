#pragma once

#include <string>
#include <vector>

#include "libcore/events/counter.hpp"
#include "libcore/events/formula.hpp"

namespace mpitally::events {

// What a name stands for on this machine. Whether it can be counted shows only when it is tried.
struct EventDefinition {
  std::string name;     // in its proper spelling
  std::string meaning;  // see PlannedEvent
  std::string description;
  std::vector<Counter> inputs;
  Formula formula{Step{}};
  // Its name chose the privilege levels, or only these can count it.
  bool levels_are_fixed = false;

  bool is_derived() const { return formula.size() > 1; }
  std::string unit() const;
  std::string formula_text() const;
  // NOT_DERIVED, DERIVED_ADD, DERIVED_SUB or DERIVED_POSTFIX, in PAPI's terms.
  std::string derivation() const;
};

EventDefinition native_definition(Counter counter, std::string description);

// The event that a formula makes of other events. Equal inputs become one.
Result<EventDefinition> combine(const Formula& formula, std::span<const EventDefinition> bases);

}  // namespace mpitally::events
