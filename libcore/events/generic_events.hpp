// The events that the kernel offers under the same name on every CPU.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libcore/events/event_definition.hpp"

namespace mpitally::events {

// By perf's name, libpfm4's or the kernel's constant.
std::optional<EventDefinition> find_generic_event(std::string_view name);
std::vector<std::string> generic_event_names();

}  // namespace mpitally::events
