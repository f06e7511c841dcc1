#include <fmt/format.h>

#include <algorithm>

#include "analysis/format/names.hpp"
#include "analysis/format/quantities.hpp"
#include "analysis/stacks/short_names.hpp"
#include "analysis/text/text_report.hpp"
#include "analysis/text/user_code_text.hpp"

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

bool has_wrapped_calls(const UserCode& code) {
  return std::ranges::any_of(code.functions, [](const ChargedFunction& function) {
    return function.time.share >= 0.05 && !function.libraries.empty() &&
           !function.libraries[0].via.empty();
  });
}

// Says whether a share in it is marked.
bool write_function_table(const Report& report, Page& page) {
  const HotFunctions& hot = report.hot;
  const bool detailed = page.style().detailed;
  std::size_t most = report.options.top > 0 ? report.options.top : 40;
  if (!detailed) most = std::min<std::size_t>(most, 5);
  std::vector<std::string_view> long_names;
  long_names.reserve(hot.functions.size());
  for (const HotFunction& function : hot.functions) long_names.push_back(function.symbol.function);
  const std::vector<std::string> names = short_names(long_names);
  std::vector<Cells> rows;
  std::size_t omitted = 0;
  bool marked = false;
  for (std::size_t index = 0; const auto& [symbol, summary, line] : hot.functions) {
    const std::string& name = names[index++];
    if (summary.samples == 0) continue;  // it only calls others
    // The table of calls tells more about time in MPI than the library's functions do.
    if (!detailed && (symbol.category == CodeCategory::mpi || summary.share < 0.01)) continue;
    if (rows.size() == most) {
      ++omitted;
      continue;
    }
    marked = marked || summary.samples < few_samples;
    Cells& cells = rows.emplace_back(Cells{name, marked_share(summary.share, summary.samples)});
    const Spread& spread = summary.seconds;
    if (hot.timed) {
      cells.insert(cells.end(), {"~" + format_seconds(spread.mean), format_seconds(spread.min),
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
    rows.push_back(
        {name_line(hot.line), marked_share(hot.share, hot.line.samples), short_name(hot.function)});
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
  const bool is_sampled = std::max(hot.samples, hot.lost_samples) >= (detailed ? 1 : few_samples);
  const bool by_stack = report.code.has_frames && hot.timed;
  // Without samples, the stacks add to the table of calls only where those are made by a wrapper.
  // `--all` shows them even so, as the page and the JSON do.
  if (!is_sampled && !has_wrapped_calls(report.code) && !(by_stack && detailed)) return;
  if (is_sampled) page.paragraph(describe_split(hot));
  bool marked = false;
  if (by_stack) {
    const std::size_t most = report.options.top > 0 ? report.options.top : 40;
    marked = write_charged_functions(report.code, detailed ? most : std::min<std::size_t>(most, 6),
                                     detailed ? 0.001 : 0.01, page);
  }
  if (by_stack && detailed && hot.samples > 0) {
    page.gap();
    page.paragraph("Each function by itself, without the libraries that it calls:");
  }
  if (!by_stack || detailed) marked = write_function_table(report, page) || marked;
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
