#include "analysis/text/user_code_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/format/quantities.hpp"
#include "analysis/format/safe_text.hpp"
#include "analysis/text/text_report.hpp"

namespace mpitally::analysis {
namespace {

std::string share_of_code(const CodeTime& time) {
  return format_percent(time.share) + (time.rests_on_few_samples() ? "?" : "");
}

std::string seconds_of_code(double seconds, bool is_estimate) {
  return (is_estimate ? "~" : "") + format_seconds(seconds);
}

// "sprintf (libc) 92%", for as many as fit.
std::string name_libraries(const ChargedFunction& function) {
  constexpr double least_share = 0.1;
  constexpr std::size_t room = 44;
  std::string text;
  for (const LibraryUse& use : function.libraries) {
    const double share = use.seconds / function.time.seconds;
    const std::string part = use.label + " " + format_percent(share);
    if (share < least_share || (!text.empty() && text.size() + part.size() > room)) break;
    text.append(text.empty() ? "" : ", ").append(part);
  }
  return text;
}

// In a bottom-up tree, each line would end in the same long chain up to main. A chain that no
// longer branches is cut after the nearest callers.
std::vector<const TreeLine*> lines_to_show(const std::vector<TreeLine>& all, bool bottom_up,
                                           double least_share) {
  constexpr std::int32_t nearest_callers = 2;
  std::vector<int> children(all.size());
  std::vector<bool> branches(all.size());
  std::vector<const TreeLine*> lines;
  for (std::size_t at = all.size(); at-- > 0;) {
    const std::int32_t parent = all[at].parent;
    if (all[at].time.share < least_share || parent < 0) continue;
    if (++children[parent] > 1 || branches[at]) branches[parent] = true;
  }
  for (const TreeLine& line : all) {
    const bool is_cut = bottom_up && line.depth > nearest_callers && !branches[line.parent];
    if (line.time.share >= least_share && !is_cut) lines.push_back(&line);
  }
  return lines;
}

// A deep tree would leave no room for names.
std::string indent_of(std::int32_t depth, std::int32_t deepest) {
  constexpr std::int32_t widest = 24;
  const std::int32_t indent = 2 * deepest > widest ? depth : 2 * depth;
  return std::string(std::min(indent, widest), ' ') +
         (indent > widest ? fmt::format("[{}] ", depth) : "");
}

void write_tree(const UserCode& code, bool bottom_up, double least_share, Page& page) {
  const std::vector<const TreeLine*> lines =
      lines_to_show(bottom_up ? code.bottom_up : code.top_down, bottom_up, least_share);
  std::int32_t deepest = 0;
  for (const TreeLine* line : lines) deepest = std::max(deepest, line->depth);
  std::vector<Cells> rows;
  for (const TreeLine* line : lines) {
    const CodeTime& time = line->time;
    const bool is_call = (bottom_up || line->code.kind == CodeKind::mpi) && time.calls > 0;
    const bool has_self = !bottom_up && line->self_seconds > 0 && !is_call;
    rows.push_back({indent_of(line->depth, deepest) + line->label, share_of_code(time),
                    seconds_of_code(time.seconds, time.is_estimate()),
                    has_self ? seconds_of_code(line->self_seconds, true) : "",
                    time.exact_seconds > 0 ? format_seconds(time.exact_seconds) : "",
                    is_call ? format_count(static_cast<double>(time.calls) / code.ranks) : "",
                    line->line});
  }
  std::vector<Column> columns{
      {bottom_up ? "Function, then its callers" : "Call tree", Column::text},
      {"share"},
      {"time"},
      {"self"},
      {"in MPI"},
      {"calls"},
      {"line", Column::text}};
  drop_empty_columns(columns, rows);
  page.table(columns, std::move(rows));
}

void explain_trees(const UserCode& code, double least_share, Page& page) {
  const bool has_mpi = std::ranges::any_of(
      code.top_down, [](const TreeLine& line) { return line.code.kind == CodeKind::mpi; });
  const char* calls = code.has_exact_calls ? "MPI calls are timed exactly; "
                                           : "MPI's call paths were not recorded; ";
  std::string text = fmt::format(
      "Times are {}summed over threads, and shares are of {}. {}~ marks CPU time estimated from "
      "samples, and ? fewer than {} of them.",
      code.ranks > 1 ? "means over the ranks, " : "", format_seconds(code.seconds),
      has_mpi ? calls : "", few_samples);
  if (least_share > 0)
    text += fmt::format(" Lines under {} are left out.", format_percent(least_share));
  if (code.truncated_seconds >= 0.01 * code.seconds) {
    text += fmt::format(" The outer callers of {} of the time could not be found.",
                        format_percent(code.truncated_seconds / code.seconds));
  }
  if (!code.has_frames) text += " This profile has callers only as far as frame pointers led.";
  page.paragraph(text, Tone::faint);
}

}  // namespace

bool write_charged_functions(const UserCode& code, std::size_t most, double least_share,
                             Page& page) {
  std::vector<Cells> rows;
  bool marked = false;
  for (const ChargedFunction& function : code.functions) {
    const CodeTime& time = function.time;
    if (rows.size() == most || time.share < least_share) break;
    marked = marked || time.rests_on_few_samples();
    const std::string slowest = fmt::format(
        "{} ({})", seconds_of_code(function.most_seconds, time.is_estimate()), function.most_rank);
    rows.push_back(
        {function.label, share_of_code(time), seconds_of_code(time.seconds, time.is_estimate()),
         function.most_rank < 0 ? "" : slowest, name_libraries(function), function.line});
  }
  std::vector<Column> columns{{"Function", Column::text},
                              {"share"},
                              {"time"},
                              {"max (rank)"},
                              {"of that, in", Column::shares},
                              {"line", Column::text}};
  drop_empty_columns(columns, rows);
  page.table(columns, std::move(rows));
  return marked;
}

void write_call_tree_section(const Report& report, Page& page) {
  constexpr double least_share = 0.01;
  if (!page.style().detailed || !report.code.has_frames) return;
  write_tree(report.code, false, least_share, page);
  explain_trees(report.code, least_share, page);
}

std::string render_call_trees(const Report& report, const TextStyle& style) {
  Page page(style);
  const ReportOptions& options = report.options;
  if (report.code.top_down.empty()) {
    page.paragraph(
        "There is no call tree: this profile has neither the call paths of MPI calls nor timed "
        "samples for the chosen ranks.");
    return page.text();
  }
  const double least_share = options.top > 0 ? 0 : style.detailed ? 0.0005 : 0.01;
  for (const bool bottom_up : {false, true}) {
    if (!(bottom_up ? options.bottom_up : options.top_down)) continue;
    write_tree(report.code, bottom_up, least_share, page);
    page.gap();
  }
  explain_trees(report.code, least_share, page);
  return page.text();
}

}  // namespace mpitally::analysis
