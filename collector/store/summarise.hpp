#pragma once

#include "collector/store/profile.hpp"

namespace mpitally {

// Fills the tables of aggregates over ranks from the per-rank tables.
void summarise(Profile& profile);

}  // namespace mpitally
