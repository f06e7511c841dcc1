// Files of user-defined events, in the format of PAPI_USER_EVENTS_FILE.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "libcore/events/formula.hpp"

namespace mpitally::events {

struct UserEvent {
  std::string name;
  std::string type;  // such as DERIVED_ADD
  Formula formula;   // over the bases
  std::vector<std::string> bases;
  std::string long_description;
  std::string short_description;
  std::string note;
  std::size_t line = 0;
};

struct UserEventFault {
  std::size_t line = 0;
  std::string name;  // of the event that the line would define, if it got that far
  std::string cause;
};

struct UserEventFile {
  std::vector<UserEvent> events;  // free of cycles
  std::vector<UserEventFault> faults;
};

inline constexpr std::size_t max_user_events = 1024;

// `is_this_cpu` says whether the name on a CPU line is that of a PMU of this machine.
UserEventFile parse_user_events(std::string_view text,
                                const std::function<bool(std::string_view)>& is_this_cpu);

}  // namespace mpitally::events
