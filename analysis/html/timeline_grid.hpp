#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/html/rank_groups.hpp"
#include "collector/store/profile.hpp"

namespace mpitally::analysis {

// The timeline, with a row for each group of ranks and columns of equal duration.
struct TimelineGrid {
  std::size_t columns = 1;
  double seconds = 0;
  // Row after row: the mean, or the least, of the group's ranks, or NaN where none was read.
  std::map<std::string, std::vector<double>> quantities;
};

TimelineGrid timeline_grid(const Profile& profile, const RankGroups& groups);

}  // namespace mpitally::analysis
