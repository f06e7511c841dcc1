#pragma once

#include "collector/store/profile.hpp"

namespace mpitally::fuzz {

// Does with a profile what one of the reading commands would; `choice` says which.
void use_profile(const Profile& profile, std::size_t choice);

inline constexpr std::size_t profile_uses = 8;

}  // namespace mpitally::fuzz
