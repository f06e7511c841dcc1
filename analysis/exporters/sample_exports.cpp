#include <fmt/format.h>

#include <cmath>
#include <map>
#include <ostream>
#include <stdexcept>

#include "analysis/exporters/csv_writer.hpp"
#include "analysis/exporters/exporters.hpp"
#include "analysis/format/safe_text.hpp"
#include "analysis/report/hot_functions.hpp"

namespace mpitally::analysis {

void write_functions_csv(const Profile& profile, CsvWriter& csv) {
  const auto& rows = profile.functions.rows();
  csv.cells("rank", "function", "samples", "seconds", "event_count", "category", "module");
  csv.end_row();
  for (const FunctionRow& row : rows) {
    const SymbolRow& symbol = profile.symbols[row.function_id];
    csv.cells(row.rank, symbol.function, row.samples, row.seconds, row.event_count,
              category_name(symbol.category), symbol.module);
    csv.end_row();
  }
}

void write_lines_csv(const Profile& profile, CsvWriter& csv) {
  const auto& rows = profile.lines.rows();
  csv.cells("function", "file", "line", "samples", "seconds", "event_count").end_row();
  for (const LineRow& row : rows) {
    csv.cells(profile.symbols[row.function_id].function, row.file, row.line, row.samples,
              row.seconds, row.event_count);
    csv.end_row();
  }
}

// Samples of an event other than time stand for different amounts, so there the count is of events.
void export_folded(const Profile& profile, const ExportOptions&, std::ostream& out) {
  if (profile.sampling.empty()) {
    throw std::runtime_error("this profile has no stacks, since no rank of it was sampled");
  }
  std::map<std::string, double> counts;
  for (const StackRow& row : profile.stacks) {
    counts[printable(row.stack)] +=
        std::isnan(row.event_count) ? static_cast<double>(row.samples) : row.event_count;
  }
  for (const auto& [stack, count] : counts) out << fmt::format("{} {:.0f}\n", stack, count);
}

}  // namespace mpitally::analysis
