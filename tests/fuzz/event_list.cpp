// The input is the value of MPITALLY_EVENTS. Its names are looked up, but no counter is opened.
#include "libcore/events/event_list.hpp"

#include <algorithm>

#include "libcore/events/catalogue.hpp"
#include "libcore/system/words.hpp"
#include "tests/fuzz/target.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mpitally;
  using namespace mpitally::events;
  using mpitally::fuzz::expect;
  const std::string_view list = mpitally::fuzz::as_text(data, size);
  const std::vector<ListedEvent> events = parse_event_list(list);
  for (auto event = events.begin(); event != events.end(); ++event) {
    const auto is_same = [&](const auto& other) { return same_name(other.name, event->name); };
    expect(!event->name.empty(), "a listed event has a name");
    expect(std::none_of(events.begin(), event, is_same), "no event is listed twice");
  }
  expect(parse_event_list(" \"" + std::string(list) + "\",\r") == events,
         "quotes, blanks and a trailing comma change nothing");
  expect(parse_event_list(upper_case(list)).size() == events.size(), "case changes nothing");

  static const Catalogue catalogue("", "");
  if (events.empty()) return 0;
  const std::string& name = events.front().name;
  const auto definition = catalogue.find(name);
  if (definition) {
    expect(!definition->inputs.empty() && !definition->formula_text().empty(),
           "a known event says what it counts");
  } else {
    expect(!catalogue.explain(name, definition.refusal()).empty(), "a refusal has a reason");
  }
  return 0;
}
