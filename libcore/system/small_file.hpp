#pragma once

#include <optional>
#include <string>
#include <vector>

namespace mpitally {

// The first megabyte of a file such as those in /proc and /sys; nothing, with errno set, on
// failure.
std::optional<std::string> read_small_file(const std::string& path);

// The names in a folder, sorted; none if it cannot be read.
std::vector<std::string> folder_entries(const std::string& folder);

}  // namespace mpitally
