// Making one row of the rows of many like files.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "collector/store/rows.hpp"

namespace mpitally {

class FileFolding {
 public:
  void add(std::string_view name, bool is_pattern);
  // The pattern of its family, if that is large or holds a pattern; else the name itself.
  std::string folded(std::string_view name) const;

 private:
  struct Family {
    std::string pattern;
    std::set<std::string, std::less<>> names;  // only until it is known to be large
    bool is_folded = false;
  };
  std::map<std::string, Family> families_;
  bool has_folded_ = false;
};

// The same for all names that differ only in their numbers.
std::string family_of_file(std::string_view name);
// For two of a family, of which either may be a pattern already.
std::string pattern_of_files(std::string_view name, std::string_view relative);

// Extends the span and the bursts of a path by those of another on the same rank.
void join_file_uses(FilePathRow& into, const FilePathRow& from);

// For rows of `files` and `file_summary`. What was not measured in `from` is so in the sum.
void add_file_measures(auto& into, const auto& from) {
  const auto add = [](auto& sum, auto amount) {
    const bool is_known = sum >= 0 && amount >= 0;
    sum = is_known && amount <= std::numeric_limits<decltype(amount)>::max() - sum
              ? sum + amount
              : stored::unmeasured<decltype(amount)>();
  };
#define SENT(cell, name, merge, unit, description) add(into.name, from.name);
#include "libcore/tables/file_measures.def"
#undef SENT
}

}  // namespace mpitally
