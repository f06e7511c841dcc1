#pragma once

#include <string_view>

namespace mpitally {

// An HDF5 file that has every built-in table, and no rows. The build makes it.
extern const std::string_view blank_profile;

}  // namespace mpitally
