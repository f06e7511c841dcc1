#include <fmt/format.h>

#include <cmath>

#include "analysis/compare/render.hpp"
#include "analysis/format/quantities.hpp"

namespace mpitally::analysis {
namespace {

constexpr std::size_t most_changes = 20;
// Beyond these, parts that take a negligible share of the run are left out.
constexpr std::size_t fewest_changes = 3;
constexpr double negligible_share = 0.005;

std::string describe_count(std::string_view noun, bool changed, double before, double after) {
  if (!changed) return fmt::format("{} unchanged", noun);
  if (before == 0 || after == 0) return fmt::format("{} {}", after == 0 ? "no more" : "new", noun);
  const double factor = after / before;
  if (std::abs(factor - 2) < 0.01) return fmt::format("{} doubled", noun);
  if (std::abs(factor - 0.5) < 0.0025) return fmt::format("{} halved", noun);
  if (factor > 2) return fmt::format("{} x{}", noun, format_ratio(factor));
  return fmt::format("{} {:+.1f}%", noun, 100 * (factor - 1));
}

std::string why_inconclusive(const Difference& difference) {
  const Interval& slowdown = difference.slowdown;
  if (std::isnan(slowdown.low))
    return "Noise cannot be told without two runs a side; five is better.";
  if (slowdown.low > difference.threshold || slowdown.high <= difference.threshold) {
    return "An incomplete run cannot settle it.";
  }
  return "The interval includes the threshold; more runs would narrow it.";
}

}  // namespace

std::string summary_of(const Difference& difference) {
  constexpr const char* verdicts[] = {"No regression", "Regression", "Inconclusive"};
  const Interval& slowdown = difference.slowdown;
  std::string text = fmt::format("{}: {:+.1f}%", verdicts[static_cast<int>(difference.verdict)],
                                 100 * slowdown.estimate);
  if (!std::isnan(slowdown.low)) {
    text += fmt::format(" ({:g}% interval {:+.1f} to {:+.1f})", 100 * difference_confidence,
                        100 * slowdown.low, 100 * slowdown.high);
  }
  text += fmt::format(", threshold {:g}%, {} against {}.", 100 * difference.threshold,
                      counted(std::ssize(difference.changed), "run"), difference.base.size());
  if (difference.verdict == Verdict::inconclusive) text += " " + why_inconclusive(difference);
  return text;
}

std::string describe_change(const PartChange& change) {
  const PartCost& base = change.base;
  const PartCost& changed = change.changed;
  if (base.seconds == 0 && base.calls == 0) return "only in the new runs";
  if (changed.seconds == 0 && changed.calls == 0) return "only in the base runs";
  std::string text = change.part.kind == Part::function
                         ? "sampled CPU time"
                         : describe_count("calls", change.calls_changed, base.calls, changed.calls);
  if (base.bytes > 0 || changed.bytes > 0) {
    text += ", " + describe_count("bytes", change.bytes_changed, base.bytes, changed.bytes);
  }
  if (!change.time_changed && !std::isnan(change.seconds.low)) text += ", time not clearly changed";
  return text;
}

std::string render_text(const Difference& difference, const TextStyle& style) {
  constexpr Tone tones[] = {Tone::good, Tone::bad, Tone::strong};
  Page page(style);
  page.paragraph(summary_of(difference), tones[static_cast<int>(difference.verdict)]);
  page.paragraph(fmt::format("Run time went from {} to {}.",
                             format_seconds(difference.base_seconds),
                             format_seconds(difference.changed_seconds)));
  page.gap();
  if (difference.changes.empty()) {
    page.paragraph("No region, call or function changed beyond its noise.");
    return page.text();
  }
  std::vector<Cells> rows;
  for (const PartChange& change : difference.changes) {
    if (rows.size() == most_changes) break;
    const double seconds = std::fmax(change.base.seconds, change.changed.seconds);
    if (rows.size() >= fewest_changes && seconds < negligible_share * difference.base_seconds)
      continue;
    rows.push_back(
        {change.part.name, name_of(change.part.kind), format_seconds(change.base.seconds),
         (change.seconds.estimate > 0 ? "+" : "") + format_seconds(change.seconds.estimate),
         describe_change(change)});
  }
  page.table({{"What changed", Column::text},
              {"kind", Column::text},
              {"base"},
              {"change"},
              {"how", Column::text}},
             rows);
  if (rows.size() < difference.changes.size()) {
    page.paragraph(fmt::format("--format json or html lists all {}.", difference.changes.size()),
                   Tone::faint);
  }
  return page.text();
}

}  // namespace mpitally::analysis
