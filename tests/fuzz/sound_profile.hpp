#pragma once

#include "collector/store/profile.hpp"

namespace mpitally::fuzz {

// A job of four ranks, one of them slow, with rows in every table.
Profile sound_profile();

}  // namespace mpitally::fuzz
