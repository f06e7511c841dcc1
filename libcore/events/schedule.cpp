#include "libcore/events/schedule.hpp"

#include <algorithm>
#include <cerrno>

#include "libcore/events/counter_fit.hpp"
#include "libcore/events/counter_group.hpp"
#include "libcore/events/machine.hpp"

namespace mpitally::events {
namespace {

// A clock stands alone, since it can then be read without a system call.
bool may_share_group(const Counter& first, const Counter& second) {
  if (is_clock(first) || is_clock(second)) return counts_the_same(first, second);
  if (uses_core_pmu(first)) return uses_core_pmu(second);
  return first.type == second.type;
}

// Every kernel has the task clock, so only permission is in doubt. That is checked before the event
// is looked up, and an event that does not exist is refused without the wait of a host's first.
bool is_permitted(Counter counter) {
  counter.config = UINT32_MAX;
  const auto refusal = try_group({&counter, 1}, false);
  return refusal && refusal->error_number == ENOENT;
}

}  // namespace

std::optional<Refusal> Schedule::add(const EventDefinition& definition) {
  const std::vector<Group> before = groups_;
  Entry entry{definition, std::vector<MemberSlot>(definition.inputs.size())};
  std::optional<Refusal> refusal = place_inputs(entry);
  std::size_t counters = 0;
  for (const Group& group : groups_) counters += group.size();
  if (!refusal && counters > max_counters) {
    refusal = {Cause::limit,
               "the events need more than " + std::to_string(max_counters) + " counters"};
  }
  if (refusal) {
    groups_ = before;
    if (refusal->cause == Cause::conflict) refusal->reason += rivals_of(definition);
  } else {
    entries_.push_back(std::move(entry));
  }
  return refusal;
}

std::string Schedule::rivals_of(const EventDefinition& definition) const {
  std::vector<EventDefinition> events;
  for (const Entry& entry : entries_) events.push_back(entry.definition);
  events.push_back(definition);
  std::vector<std::string> names = events_in_conflict(events);
  if (names.empty() || names.back() != definition.name) return "";
  names.pop_back();
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? ": " : ", ") + name;
  return text;
}

std::optional<Refusal> Schedule::place_inputs(Entry& entry) {
  std::vector<std::size_t> hardware;
  for (std::size_t input = 0; input < entry.places.size(); ++input) {
    if (uses_core_pmu(entry.definition.inputs[input])) {
      hardware.push_back(input);
    } else if (auto refusal = place_together(entry, {input})) {
      return refusal;
    }
  }
  if (hardware.empty()) return std::nullopt;
  // A difference of counts taken at different times could come out negative; a sum cannot.
  auto refusal = place_together(entry, hardware);
  if (!refusal || refusal->cause != Cause::conflict || !rules_.multiplex ||
      !only_adds(entry.definition.formula)) {
    return refusal;
  }
  for (const std::size_t input : hardware) {
    if (auto alone = place_together(entry, {input})) return alone;
  }
  return std::nullopt;
}

std::optional<Refusal> Schedule::place_together(Entry& entry,
                                                const std::vector<std::size_t>& inputs) {
  const Counter& first = entry.definition.inputs[inputs.front()];
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    if (!may_share_group(groups_[group].front(), first)) continue;
    auto refusal = join(group, entry, inputs);
    // Only a core's counters take turns: a thread's breakpoints are limited however they are
    // grouped.
    if (!refusal || refusal->cause != Cause::conflict || !rules_.multiplex ||
        !uses_core_pmu(first)) {
      return refusal;
    }
  }
  groups_.emplace_back();
  auto refusal = join(groups_.size() - 1, entry, inputs);
  if (refusal) groups_.pop_back();
  return refusal;
}

std::optional<Refusal> Schedule::join(std::size_t group, Entry& entry,
                                      const std::vector<std::size_t>& inputs) {
  Group members = groups_[group];
  for (const std::size_t input : inputs) {
    const Counter& counter = entry.definition.inputs[input];
    const auto same = [&](const Counter& member) { return counts_the_same(member, counter); };
    const auto member = static_cast<std::size_t>(
        std::find_if(members.begin(), members.end(), same) - members.begin());
    if (member == members.size()) members.push_back(counter);
    entry.places[input] = {group, member};
  }
  if (members.size() > groups_[group].size()) {
    const bool is_trusted =
        rules_.trusts_task_clock && is_task_clock(members[0]) && is_permitted(members[0]);
    if (auto refusal = is_trusted ? std::nullopt : try_group(members, rules_.run_trials))
      return refusal;
    groups_[group] = std::move(members);
  }
  return std::nullopt;
}

EventPlan Schedule::plan() const {
  EventPlan plan;
  std::vector<std::size_t> first_counter(groups_.size());
  for (const bool hardware : {false, true}) {
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (uses_core_pmu(groups_[group].front()) != hardware) continue;
      first_counter[group] = plan.counters.size();
      for (const Counter& counter : groups_[group]) {
        plan.counters.emplace_back(counter).group = static_cast<std::uint32_t>(group);
      }
    }
  }
  for (const Entry& entry : entries_) {
    const EventDefinition& definition = entry.definition;
    PlannedEvent event{definition.name, definition.meaning, definition.unit(),
                       definition.formula_text(), true};
    event.formula = definition.formula;
    for (Step& step : event.formula) {
      if (step.kind != Step::Kind::input) continue;
      const MemberSlot& place = entry.places[step.input];
      step.input = static_cast<std::uint32_t>(first_counter[place.group] + place.member);
    }
    if (std::any_of(definition.inputs.begin(), definition.inputs.end(), uses_core_pmu) &&
        core_pmus().size() > 1) {
      event.scaled = false;
      event.reason = "counted on only one of this CPU's types of core, and not scaled up";
    }
    plan.events.push_back(std::move(event));
  }
  return plan;
}

std::optional<Refusal> try_event(const Result<EventDefinition>& definition) {
  if (!definition) return definition.refusal();
  return Schedule({}).add(*definition);
}

}  // namespace mpitally::events
