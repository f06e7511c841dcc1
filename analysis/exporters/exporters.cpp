#include "analysis/exporters/exporters.hpp"

#include <stdexcept>

#include "analysis/exporters/csv_writer.hpp"

namespace mpitally::analysis {

#define MPITALLY_CSV_TABLE(name) void write_##name##_csv(const Profile&, CsvWriter&);
#include "analysis/exporters/csv_tables.def"
#undef MPITALLY_CSV_TABLE

std::vector<std::string> export_formats() {
  return {
#define MPITALLY_EXPORT_FORMAT(name, function) name,
#include "analysis/exporters/formats.def"
#undef MPITALLY_EXPORT_FORMAT
  };
}

std::vector<std::string> csv_tables() {
  return {
#define MPITALLY_CSV_TABLE(name) #name,
#include "analysis/exporters/csv_tables.def"
#undef MPITALLY_CSV_TABLE
  };
}

void export_csv(const Profile& profile, const ExportOptions& options, std::ostream& out) {
  CsvWriter csv(out, options.terminal);
#define MPITALLY_CSV_TABLE(name) \
  if (options.table == #name) return write_##name##_csv(profile, csv);
#include "analysis/exporters/csv_tables.def"
#undef MPITALLY_CSV_TABLE
  throw std::invalid_argument("there is no table '" + options.table + "'");
}

void export_profile(const Profile& profile, std::string_view format, const ExportOptions& options,
                    std::ostream& out) {
#define MPITALLY_EXPORT_FORMAT(name, function) \
  if (format == (name)) return function(profile, options, out);
#include "analysis/exporters/formats.def"
#undef MPITALLY_EXPORT_FORMAT
  throw std::invalid_argument("there is no format '" + std::string(format) + "'");
}

}  // namespace mpitally::analysis
