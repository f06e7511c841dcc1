#include <fmt/format.h>

#include <algorithm>

#include "analysis/format/names.hpp"
#include "analysis/format/quantities.hpp"
#include "analysis/text/text_report.hpp"

namespace mpitally::analysis {
namespace {

std::string marked_share(double share, std::int64_t samples) {
  return format_percent(share) + (samples < few_samples ? "?" : "");
}

std::string describe_split(const HotFunctions& hot) {
  constexpr const char* titles[] = {"application", "MPI", "OpenMP waiting", "maths libraries",
                                    "the rest"};
  std::string parts;
  for (const CategoryShare& part : hot.categories) {
    parts +=
        fmt::format("{}{} {}", parts.empty() ? "" : ", ",
                    titles[static_cast<std::size_t>(part.category)], format_percent(part.share));
  }
  const std::string lost = hot.lost_samples > 0 ? fmt::format(", {} lost", hot.lost_samples) : "";
  return fmt::format("{} ({}{}): {}.", hot.timed ? "User CPU time" : hot.event,
                     counted(hot.samples, "sample"), lost, parts);
}

// Says whether a share in it is marked.
bool write_function_table(const Report& report, Page& page) {
  const HotFunctions& hot = report.hot;
  const bool detailed = page.style().detailed;
  std::size_t most = report.options.top > 0 ? report.options.top : 40;
  if (!detailed) most = std::min<std::size_t>(most, 5);
  std::vector<Cells> rows;
  std::size_t omitted = 0;
  bool marked = false;
  for (const auto& [symbol, summary, line] : hot.functions) {
    // The table of calls tells more about time in MPI than the library's functions do.
    if (!detailed && (symbol.category == CodeCategory::mpi || summary.share < 0.01)) continue;
    if (rows.size() == most) {
      ++omitted;
      continue;
    }
    marked = marked || summary.samples < few_samples;
    Cells& cells =
        rows.emplace_back(Cells{symbol.function, marked_share(summary.share, summary.samples)});
    const Spread& spread = summary.seconds;
    if (hot.timed) {
      cells.insert(cells.end(), {format_seconds(spread.mean), format_seconds(spread.min),
                                 format_seconds(spread.max), std::to_string(spread.max_rank)});
    }
    cells.push_back(line.empty() ? file_name(symbol.module) : line);
  }
  std::vector<Column> columns{{"Function", Column::text}, {"share"}};
  if (hot.timed) columns.insert(columns.end(), {{"mean"}, {"min"}, {"max"}, {"on rank"}});
  columns.push_back({"hottest line", Column::text});
  page.table(columns, std::move(rows));
  if (detailed) page.omitted(omitted, "function");
  return marked;
}

bool write_line_table(const Report& report, Page& page) {
  const std::size_t most = report.options.top > 0 ? report.options.top : 20;
  std::vector<Cells> rows;
  bool marked = false;
  for (const HotLine& hot : report.hot.lines) {
    if (rows.size() == most) break;
    marked = marked || hot.line.samples < few_samples;
    rows.push_back({name_line(hot.line), marked_share(hot.share, hot.line.samples), hot.function});
  }
  page.gap();
  page.table({{"Line", Column::text}, {"share"}, {"function", Column::text}}, std::move(rows));
  return marked;
}

}  // namespace

void write_functions_section(const Report& report, Page& page) {
  const HotFunctions& hot = report.hot;
  const bool detailed = page.style().detailed;
  if (!page.style().allowance.extras) return;
  if (std::max(hot.samples, hot.lost_samples) < (detailed ? 1 : few_samples)) return;
  page.paragraph(describe_split(hot));
  bool marked = write_function_table(report, page);
  if (detailed) marked = write_line_table(report, page) || marked;
  if (marked) {
    page.paragraph(fmt::format("? marks a share that rests on fewer than {} samples.", few_samples),
                   Tone::faint);
  }
  if (hot.coverage < 0.8) {
    page.paragraph(
        fmt::format("The samples stand for only {} of the user CPU time. They miss threads that "
                    "live for less than 0.1 s, and what ran before the collector had started.",
                    format_percent(hot.coverage)),
        Tone::faint);
  }
}

}  // namespace mpitally::analysis
