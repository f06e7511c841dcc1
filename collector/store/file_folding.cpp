#include "collector/store/file_folding.hpp"

#include <algorithm>
#include <cmath>

#include "libcore/tables/file_patterns.hpp"

namespace mpitally {

std::string family_of_file(std::string_view name) {
  return pattern_of_files(name, {});
}

std::string pattern_of_files(std::string_view name, std::string_view relative) {
  std::string room(name.size(), '\0');
  room.resize(tables::common_pattern(name, relative, room.data()).size());
  return room;
}

void join_file_uses(FilePathRow& into, const FilePathRow& from) {
  const double last =
      std::fmax(into.first_at + into.span_seconds, from.first_at + from.span_seconds);
  into.first_at = std::fmin(into.first_at, from.first_at);
  // Older profiles have only the spans.
  into.span_seconds =
      std::fmax(last - into.first_at, std::fmax(into.span_seconds, from.span_seconds));
  const bool are_known = into.bursts >= 0 && from.bursts >= 0;
  into.bursts = are_known ? into.bursts + std::min(from.bursts, INT64_MAX - into.bursts) : -1;
}

void FileFolding::add(std::string_view name, bool is_pattern) {
  const auto [place, is_new] = families_.try_emplace(family_of_file(name));
  Family& family = place->second;
  family.pattern = pattern_of_files(name, is_new ? name : family.pattern);
  if (!family.is_folded) family.names.emplace(name);
  family.is_folded =
      family.is_folded || is_pattern || family.names.size() > tables::most_named_in_family;
  has_folded_ = has_folded_ || family.is_folded;
}

std::string FileFolding::folded(std::string_view name) const {
  if (!has_folded_) return std::string(name);
  const auto family = families_.find(family_of_file(name));
  return family != families_.end() && family->second.is_folded ? family->second.pattern
                                                               : std::string(name);
}

}  // namespace mpitally
