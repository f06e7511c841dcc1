#pragma once

#include <string>
#include <vector>

#include "libcore/events/event_plan.hpp"

namespace mpitally::events {

// Adds one line for each reason why events of the plan are not counted, with their names.
void explain_uncounted(const EventPlan& plan, std::vector<std::string>& lines);

}  // namespace mpitally::events
