#pragma once

#include <optional>
#include <vector>

#include "libcore/events/event_definition.hpp"
#include "libcore/events/event_plan.hpp"

namespace mpitally::events {

// Packs events' counters into as few groups as the kernel accepts, trying each on this thread.
class Schedule {
 public:
  struct Rules {
    // Hardware events may take turns on the PMU, in more than one group.
    bool multiplex = true;
    // Whether a group must be seen to run, and not only to open. See try_group.
    bool run_trials = true;
    // Whether to take the kernel's word for the task clock, which spares a host's first event.
    bool trusts_task_clock = false;
  };

  explicit Schedule(Rules rules) : rules_(rules) {}

  // Adds the event, or says why not and changes nothing.
  std::optional<Refusal> add(const EventDefinition& definition);
  // The events that were added, in that order.
  EventPlan plan() const;

 private:
  struct MemberSlot {
    std::size_t group = 0;
    std::size_t member = 0;
  };
  struct Entry {
    EventDefinition definition;
    std::vector<MemberSlot> places;  // of its inputs
  };
  using Group = std::vector<Counter>;

  // The earlier events that leave no room for it, as the end of a sentence.
  std::string rivals_of(const EventDefinition& definition) const;
  std::optional<Refusal> place_inputs(Entry& entry);
  std::optional<Refusal> place_together(Entry& entry, const std::vector<std::size_t>& inputs);
  std::optional<Refusal> join(std::size_t group, Entry& entry,
                              const std::vector<std::size_t>& inputs);

  Rules rules_;
  std::vector<Group> groups_;
  std::vector<Entry> entries_;
};

// Nothing if the event, on its own, opens and runs on this thread.
std::optional<Refusal> try_event(const Result<EventDefinition>& definition);

}  // namespace mpitally::events
