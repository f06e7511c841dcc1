#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mpitally::events {

// A name for people who do not know event names.
struct NamedGroup {
  std::string_view name;
  std::string_view members;
};

std::span<const NamedGroup> named_groups();

struct ListedEvent {
  std::string name;
  bool instant = false;

  friend bool operator==(const ListedEvent&, const ListedEvent&) = default;
};

inline constexpr std::size_t max_listed_events = 256;

// Splits a list at commas, semicolons and blanks, drops quotes, repeats and `none`, and replaces
// named groups by their members. It stops after one event more than max_listed_events.
std::vector<ListedEvent> parse_event_list(std::string_view list);

}  // namespace mpitally::events
