#pragma once

#include "collector/store/profile.hpp"

namespace mpitally {

// Fills the tables of aggregates over ranks from the per-rank tables.
void summarise(Profile& profile);

// The part of `summarise` that fills `function_summary`.
void summarise_samples(Profile& profile);

}  // namespace mpitally
