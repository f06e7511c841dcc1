#pragma once

#include "analysis/html/rank_groups.hpp"
#include "analysis/json/json_report.hpp"

namespace mpitally::analysis {

// What the page draws beyond the JSON report, in a size that does not grow with the job's.
// page/data.d.ts describes it.
Json report_views(const Profile& profile, const Report& report, const RankGroups& groups);

}  // namespace mpitally::analysis
