#include "libcore/events/event_definition.hpp"

#include <algorithm>

namespace mpitally::events {

std::string EventDefinition::unit() const {
  return only_adds(formula) && std::all_of(inputs.begin(), inputs.end(), is_clock) ? "ns" : "count";
}

std::string EventDefinition::formula_text() const {
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const Counter& input : inputs) names.push_back(input.name);
  return infix_text(formula, names);
}

std::string EventDefinition::derivation() const {
  if (!is_derived()) return "NOT_DERIVED";
  const auto only = [&](Step::Kind kind) {
    return std::all_of(formula.begin(), formula.end(), [&](const Step& step) {
      return step.kind == kind || step.kind == Step::Kind::input;
    });
  };
  if (only(Step::Kind::add)) return "DERIVED_ADD";
  return formula.size() == 3 && only(Step::Kind::subtract) ? "DERIVED_SUB" : "DERIVED_POSTFIX";
}

EventDefinition native_definition(Counter counter, std::string description) {
  EventDefinition definition;
  definition.name = definition.meaning = counter.name;
  definition.description = std::move(description);
  definition.inputs.push_back(std::move(counter));
  return definition;
}

Result<EventDefinition> combine(const Formula& formula, std::span<const EventDefinition> bases) {
  EventDefinition result;
  std::vector<Counter>& inputs = result.inputs;
  std::vector<Formula> parts;
  for (const EventDefinition& base : bases) {
    result.levels_are_fixed |= base.levels_are_fixed;
    for (Step& step : parts.emplace_back(base.formula)) {
      if (step.kind != Step::Kind::input) continue;
      const Counter& counter = base.inputs[step.input];
      const auto same = [&](const Counter& other) { return counts_the_same(other, counter); };
      step.input = static_cast<std::uint32_t>(std::find_if(inputs.begin(), inputs.end(), same) -
                                              inputs.begin());
      if (step.input == inputs.size()) inputs.push_back(counter);
    }
  }
  result.formula = substitute(formula, parts);
  if (auto refusal = check_size(result.formula)) {
    refusal->reason += " once its base events are filled in";
    return std::move(*refusal);
  }
  if (inputs.size() > max_counters) {
    return Refusal{Cause::limit,
                   "it needs more than " + std::to_string(max_counters) + " counters"};
  }
  return result;
}

}  // namespace mpitally::events
