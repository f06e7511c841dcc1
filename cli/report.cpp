#include <ostream>

#include "analysis/html/html.hpp"
#include "analysis/json/json_report.hpp"
#include "analysis/text/text_report.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "collector/open_profile.hpp"

namespace mpitally::cli {

int report_command(const Arguments& arguments) {
  constexpr int not_given = std::numeric_limits<int>::min();
  constexpr int rows_on_a_screen = 20;
  std::string path;
  std::string format = "text";
  std::string output;
  analysis::ReportOptions chosen;
  int rank = not_given;
  int top = not_given;
  bool all = false;
  Options options(
      "mpitally report PROFILE [OPTION...]",
      "Says how much time a job lost, where, through which ranks, and what to try; then gives its\n"
      "regions, MPI calls and events. PROFILE may be that of a running or a killed job. In "
      "tables,\n"
      "calls and times are means over the ranks, and events are sums.",
      "mpitally report job.h5 --region step/solve --sort imbalance");
  options.operand("PROFILE", path)
      .choice("format", {"text", "json", "html"}, format, "the form of the report")
      .value("output,o", "FILE", output, "write to FILE, not to standard output")
      .value("region", "PATH", chosen.region,
             "list only this region, by path or name, and what it contains")
      .value("rank", "N", rank, "list the values of this rank alone")
      .choice("sort", analysis::sort_keys(), chosen.sort, "the order of rows")
      .value("top", "N", top, "list at most N rows in each table")
      .flag("all", all, "list every row, and add the tables of MPI functions and ranks");
  if (!options.parse(arguments)) return 0;
  if (rank != not_given && rank < 0) throw UsageError("--rank must be 0 or more");
  if (top != not_given && top < 1) throw UsageError("--top must be 1 or more");
  if (rank != not_given) chosen.rank = rank;
  chosen.top = top != not_given ? top : all || format != "text" ? 0 : rows_on_a_screen;
  if (format == "html" && top == not_given && !all) chosen.top = analysis::html_rows;

  Progress progress("reading " + path);
  const Profile profile = open_profile(path);
  progress.now("analysing " + path);
  const analysis::Report report = analysis::make_report(profile, chosen);
  analysis::TextStyle style = text_style(output);
  style.detailed = all;
  if (!all && top == not_given) style.height = screen_height(output);
  const std::string text = format == "text"   ? analysis::render_text(report, style)
                           : format == "json" ? analysis::render_json(report)
                                              : analysis::render_html(profile, report);
  progress.finish();
  write_output(output, [&](std::ostream& out) { out << text; });
  return 0;
}

}  // namespace mpitally::cli
