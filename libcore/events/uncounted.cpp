#include "libcore/events/uncounted.hpp"

#include <map>

namespace mpitally::events {

void explain_uncounted(const EventPlan& plan, std::vector<std::string>& lines) {
  constexpr std::size_t longest_name = 100;
  constexpr std::size_t most_reasons = 16;
  std::map<std::string, std::string> names_by_reason;
  for (const PlannedEvent& event : plan.events) {
    if (event.measured) continue;
    std::string& names = names_by_reason[event.reason];
    names.append(names.empty() ? "" : ", ").append(event.name, 0, longest_name);
  }
  std::size_t told = 0;
  for (const auto& [reason, names] : names_by_reason) {
    if (++told > most_reasons) {
      lines.emplace_back("more events are not counted; the report has the reasons");
      break;
    }
    lines.push_back(std::string("not counting ").append(names).append(": ").append(reason));
  }
}

}  // namespace mpitally::events
