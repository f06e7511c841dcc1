#pragma once

#include "analysis/findings/inquiry.hpp"
#include "analysis/report/report.hpp"

namespace mpitally::analysis {

// For a report that has all else.
std::vector<Caveat> list_caveats(const Inquiry& inquiry, const Report& report);

}  // namespace mpitally::analysis
