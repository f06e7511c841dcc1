// The events and fields that the kernel's PMUs describe in sysfs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libcore/events/counter.hpp"
#include "libcore/events/refusal.hpp"

namespace mpitally::events {

// Terms are as in perf's pmu/terms/: events of that PMU, and fields with values, divided by commas.
Result<Counter> encode_sysfs_event(const std::string& folder_of_pmu, std::string_view terms);

std::vector<std::string> sysfs_event_names(const std::string& folder_of_pmu);

}  // namespace mpitally::events
