#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "collector/store/profile.hpp"

namespace mpitally::analysis {

struct ExportOptions {
  std::string table = "regions";  // for CSV
  bool terminal = false;          // the output is one
};

std::vector<std::string> export_formats();
std::vector<std::string> csv_tables();

// Throws std::invalid_argument for a format or table that is not in those lists.
void export_profile(const Profile& profile, std::string_view format, const ExportOptions& options,
                    std::ostream& out);

#define MPITALLY_EXPORT_FORMAT(name, function) \
  void function(const Profile& profile, const ExportOptions& options, std::ostream& out);
#include "analysis/exporters/formats.def"
#undef MPITALLY_EXPORT_FORMAT

}  // namespace mpitally::analysis
