#pragma once

#include <cstddef>
#include <string_view>

namespace mpitally {

// How many letters must be added, dropped or changed to make one word the other, ignoring case.
std::size_t spelling_distance(std::string_view first, std::string_view second);

}  // namespace mpitally
