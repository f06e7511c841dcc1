#pragma once

#include <optional>
#include <string>

namespace mpitally {

// The first megabyte of a file such as those in /proc and /sys; nothing, with errno set, on
// failure.
std::optional<std::string> read_small_file(const std::string& path);

}  // namespace mpitally
