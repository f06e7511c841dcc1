#pragma once

#include "collector/store/rows.hpp"

namespace mpitally::analysis {

// A rank's time outside MPI; 0 if all of that is the moments between the turns of a polling loop.
double working_seconds(const RankRow& rank);

}  // namespace mpitally::analysis
