#include "analysis/json/json.hpp"

#include <nlohmann/json.hpp>

#include "collector/store/valid_text.hpp"

namespace mpitally::analysis {

std::string dump_json(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

std::string json_string(std::string_view text) {
  return dump_json(valid_text(text));
}

}  // namespace mpitally::analysis
