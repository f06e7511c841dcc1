#include "libcore/events/event_list.hpp"

#include <algorithm>
#include <array>

#include "libcore/events/words.hpp"

namespace mpitally::events {
namespace {

constexpr std::array<NamedGroup, 6> all_named_groups{{
    {"ipc", "PAPI_TOT_INS PAPI_TOT_CYC"},
    {"cache", "PAPI_L1_DCA PAPI_L1_DCM PAPI_L2_TCA PAPI_L2_TCM PAPI_L3_TCA PAPI_L3_TCM"},
    {"flops", "PAPI_FP_OPS PAPI_TOT_CYC"},
    {"branch", "PAPI_BR_INS PAPI_BR_MSP"},
    {"tlb", "PAPI_TLB_DM PAPI_TLB_IM PAPI_TOT_INS"},
    {"os", "task-clock page-faults context-switches cpu-migrations"},
}};

constexpr std::string_view list_separators = ",; \t\r\n\v\f\"'{}";

// The commas between the slashes of pmu/event=1,umask=2/ belong to the name.
std::size_t name_length(std::string_view text) {
  std::size_t end = text.find_first_of(list_separators);
  const std::size_t opening = text.find_first_of("/:");
  if (opening < end && text[opening] == '/') {
    const std::size_t closing = text.find('/', opening + 1);
    if (closing != std::string_view::npos) end = text.find_first_of(list_separators, closing);
  }
  return std::min(end, text.size());
}

bool take_suffix(std::string_view& name, std::string_view suffix) {
  if (name.size() <= suffix.size() ||
      !same_name(name.substr(name.size() - suffix.size()), suffix)) {
    return false;
  }
  name.remove_suffix(suffix.size());
  return true;
}

void add_listed(std::string_view name, bool instant, std::vector<ListedEvent>& events) {
  const auto same = [&](const ListedEvent& event) { return same_name(event.name, name); };
  if (std::none_of(events.begin(), events.end(), same)) {
    events.push_back({std::string(name), instant});
  }
}

}  // namespace

std::span<const NamedGroup> named_groups() {
  return all_named_groups;
}

std::vector<ListedEvent> parse_event_list(std::string_view list) {
  std::vector<ListedEvent> events;
  for (list = trim(list, list_separators); !list.empty() && events.size() <= max_listed_events;) {
    std::string_view name = list.substr(0, name_length(list));
    list = trim(list.substr(name.size()), list_separators);
    const bool instant = !take_suffix(name, "=delta") && take_suffix(name, "=instant");
    const auto* const group =
        std::find_if(all_named_groups.begin(), all_named_groups.end(),
                     [&](const NamedGroup& other) { return same_name(other.name, name); });
    if (group != all_named_groups.end()) {
      for (const std::string_view member : split(group->members, ' ')) {
        add_listed(member, instant, events);
      }
    } else if (!same_name(name, "none")) {
      add_listed(name, instant, events);
    }
  }
  return events;
}

}  // namespace mpitally::events
