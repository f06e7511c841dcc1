#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "analysis/report/report.hpp"

namespace mpitally::analysis {

using Json = nlohmann::ordered_json;

// What was not measured is null.
Json report_json(const Report& report);

// Pure ASCII, whatever bytes the strings hold. An `indent` of -1 gives one line.
std::string dump_json(const Json& json, int indent = -1);

std::string json_string(std::string_view text);  // with its quotes

std::string render_json(const Report& report);

}  // namespace mpitally::analysis
