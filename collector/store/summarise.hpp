#pragma once

#include "collector/store/profile.hpp"

namespace mpitally {

// Fills the tables of aggregates over ranks from the per-rank tables.
void summarise(Profile& profile);

// The part of `summarise` that fills `function_summary`.
void summarise_samples(Profile& profile);

// Those that fill the tables of balance_rows.hpp. The second needs `region_summary`.
void summarise_waiting(Profile& profile);
void summarise_slow_ranks(Profile& profile);
void summarise_timeline(Profile& profile);

}  // namespace mpitally
