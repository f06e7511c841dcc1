#pragma once

#include <string>

#include "analysis/json/json.hpp"
#include "analysis/report/report.hpp"

namespace mpitally::analysis {

// What was not measured is null.
Json report_json(const Report& report);

std::string render_json(const Report& report);

}  // namespace mpitally::analysis
