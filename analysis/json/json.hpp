#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace mpitally::analysis {

using Json = nlohmann::ordered_json;

// Pure ASCII, whatever bytes the strings hold. An `indent` of -1 gives one line.
std::string dump_json(const Json& json, int indent = -1);

std::string json_string(std::string_view text);  // with its quotes

}  // namespace mpitally::analysis
