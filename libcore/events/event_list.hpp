#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mpitally::events {

// A name for people who do not know event names.
struct NamedGroup {
  std::string_view name;
  std::string_view members;
  // The kernel's nearest events, for a CPU on which no member is defined.
  std::string_view generic_members = {};
};

std::span<const NamedGroup> named_groups();

struct ListedEvent {
  std::string name;
  bool instant = false;

  friend bool operator==(const ListedEvent&, const ListedEvent&) = default;
};

inline constexpr std::size_t max_listed_events = 256;

// Whether it holds nothing but blanks, quotes and separators.
bool is_blank_list(std::string_view list);

// Splits a list at commas, semicolons and blanks, drops quotes, repeats and `none`, and replaces
// named groups by their members, or by their generic ones if every member `is_undefined`. It stops
// after one event more than max_listed_events.
std::vector<ListedEvent> parse_event_list(
    std::string_view list, const std::function<bool(std::string_view)>& is_undefined = {});

}  // namespace mpitally::events
