#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/compare/energy_comparison.hpp"
#include "analysis/compare/render.hpp"
#include "analysis/format/quantities.hpp"
#include "analysis/format/safe_text.hpp"

namespace mpitally::analysis {
namespace {

// Of each kind, in the order of Part::Kind.
constexpr std::size_t most_changes[] = {2, 5, 8, 6, 4, 4, 5, 6};
// Parts that take less of the run are listed only if there is little else to say.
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

std::string describe_counts(const PartChange& change, bool unchanged_too) {
  const PartCost& base = change.base;
  const PartCost& changed = change.changed;
  std::string text;
  const auto add = [&](const char* noun, bool has_changed, double before, double after) {
    if ((before > 0 || after > 0) && (has_changed || unchanged_too))
      text.append(text.empty() ? "" : ", ")
          .append(describe_count(noun, has_changed, before, after));
  };
  add(change.part.kind == Part::event ? "count" : "calls", change.calls_changed, base.calls,
      changed.calls);
  add("bytes", change.bytes_changed, base.bytes, changed.bytes);
  return text;
}

std::string why_inconclusive(const Difference& difference) {
  const Interval slowdown = difference.judged().slowdown;
  if (std::isnan(slowdown.low))
    return "Telling a change from noise takes two runs of each version, and five are better.";
  if (slowdown.low > difference.threshold || slowdown.high <= difference.threshold) {
    return "An incomplete run cannot settle it.";
  }
  return "The interval includes the threshold; more runs would narrow it.";
}

std::string count_of_event(const PartChange& change, double count) {
  return (change.is_estimate ? "~" : "") +
         (change.part.in_nanoseconds ? format_seconds(count / 1e9) : format_count(count));
}

Cells change_cells(const PartChange& change) {
  const Part& part = change.part;
  const char* kind = part.kind == Part::call_path ? "call path" : name_of(part.kind);
  if (part.kind == Part::event) {
    const double more = change.changed.calls - change.base.calls;
    return {part.shown(), kind, count_of_event(change, change.base.calls),
            (more > 0 ? "+" : "-") + count_of_event(change, std::abs(more)),
            describe_change(change)};
  }
  const char* mark = change.is_estimate ? "~" : "";
  return {part.shown(), kind,
          (change.base.seconds > 0 ? mark : "") + format_seconds(change.base.seconds),
          fmt::format("{}{}{}", mark, change.seconds.estimate > 0 ? "+" : "",
                      format_seconds(change.seconds.estimate)),
          describe_change(change)};
}

std::vector<Cells> rows_of_changes(const Difference& difference) {
  constexpr std::size_t fewest_changes = 3;
  std::map<Part::Kind, std::vector<const PartChange*>> by_kind;
  std::size_t listed = 0;
  for (const PartChange& change : difference.changes) {
    const Part::Kind kind = change.part.kind;
    auto& of_kind = by_kind[kind];
    const double seconds = std::fmax(change.base.seconds, change.changed.seconds);
    const bool matters = seconds >= negligible_share * difference.base_seconds ||
                         kind == Part::event || (kind == Part::file && of_kind.empty());
    if (of_kind.size() == most_changes[kind] || (listed >= fewest_changes && !matters)) continue;
    of_kind.push_back(&change);
    ++listed;
  }
  std::vector<Cells> rows;
  for (const auto& each : by_kind) {
    for (const PartChange* change : each.second) rows.push_back(change_cells(*change));
  }
  return rows;
}

// Moves the last clause of a long explanation to a line of its own, so that none is cut.
std::vector<Cells> with_continuations(std::vector<Cells> rows) {
  constexpr std::size_t longest = 28;
  std::vector<Cells> lines;
  for (Cells& row : rows) {
    const std::string how = row.back();
    const std::size_t comma = how.size() > longest ? how.rfind(", ") : std::string::npos;
    if (comma != std::string::npos) row.back().resize(comma + 1);
    lines.push_back(std::move(row));
    if (comma != std::string::npos) lines.push_back({"", "", "", "", how.substr(comma + 2)});
  }
  return lines;
}

std::string with_interval(const Interval& slowdown) {
  std::string text = fmt::format("{:+.1f}%", 100 * slowdown.estimate);
  if (std::isnan(slowdown.low)) return text;
  return text + fmt::format(" ({:g}% interval {:+.1f} to {:+.1f})", 100 * difference_confidence,
                            100 * slowdown.low, 100 * slowdown.high);
}

std::string name_outcome(const Difference& difference) {
  const Interval slowdown = difference.judged().slowdown;
  const bool is_slight = std::abs(slowdown.estimate) < std::max(difference.threshold, 0.01);
  if (difference.verdict == Verdict::regression) return "Regression";
  if (difference.verdict == Verdict::no_regression)
    return is_slight           ? "No regression"
           : slowdown.high < 0 ? "Faster"
                               : "No regression, and looks faster";
  if (is_slight) return "Inconclusive";
  return slowdown.estimate > 0 ? "Inconclusive, but looks slower"
                               : "Inconclusive, but looks faster";
}

std::string describe_judging(const Difference& difference) {
  const std::string text =
      fmt::format("The threshold is {:g}%, with {} against {}.", 100 * difference.threshold,
                  counted(std::ssize(difference.changed), "run"), difference.base.size());
  return difference.verdict == Verdict::inconclusive ? text + " " + why_inconclusive(difference)
                                                     : text;
}

// What `describe` says of the runs of a side, each thing once.
template <class Describe>
std::string of_side(const std::vector<Run>& runs, Describe describe) {
  std::set<std::string> texts;
  for (const Run& run : runs) texts.insert(describe(run));
  return name_some({texts.begin(), texts.end()}, 2);
}

std::string mean_hybrid(const std::vector<Run>& runs) {
  double sum = 0;
  for (const Run& run : runs) sum += run.hybrid;
  return (std::ranges::any_of(runs, &Run::is_hybrid_estimated) ? "~" : "") +
         format_ratio(sum / static_cast<double>(runs.size()));
}

}  // namespace

std::string headline_of(const Difference& difference) {
  const WholeChange judged = difference.judged();
  std::string text = name_outcome(difference) + ": " + with_interval(judged.slowdown);
  const double factor = judged.changed_seconds / judged.base_seconds;
  if (factor >= 2) text += fmt::format(", {:.1f} times as long", factor);
  if (factor <= 0.5) text += fmt::format(", {:.1f} times as fast", 1 / factor);
  const Cause& cause = difference.cause;
  const std::string why = describe_cause(cause);
  if (why.empty()) return text + ".";
  text += ", because " + why;
  for (const auto& place : {cause.file, cause.code, cause.region}) {
    for (const PartChange& change : difference.changes) {
      if (!place || change.part != place->part || !(change.base.calls > 0)) continue;
      // Where ranks wait longer, the number of calls is beside the point.
      const std::string counts = describe_counts(change, false);
      if (!counts.empty() && cause.imbalance_seconds == 0)
        return fmt::format("{} ({}).", text, counts);
    }
  }
  return text + ".";
}

std::vector<std::string> notes_of(const Difference& difference) {
  std::vector<std::string> notes;
  if (const auto& whole = difference.whole) {
    notes.push_back(fmt::format(
        "The verdict includes what changed before MPI_Init or after MPI_Finalize: with that, the "
        "time went from {} to {}.",
        format_seconds(whole->base_seconds), format_seconds(whole->changed_seconds)));
  }
  const auto note = [&](const char* form, auto describe) {
    const std::string base = of_side(difference.base, describe);
    const std::string changed = of_side(difference.changed, describe);
    if (base != changed) notes.push_back(fmt::format(fmt::runtime(form), base, changed));
  };
  note("The commands differ: the base ran \"{}\", and the new side \"{}\".",
       [](const Run& run) { return shortened(run.command, 200); });
  note("The base ran on {}, and the new side on {}.", [](const Run& run) {
    return counted(run.ranks, "rank") + " of " + counted(run.threads, "thread");
  });
  if (difference.base[0].threads != difference.changed[0].threads)
    notes.emplace_back("Sampled times are therefore those of one thread.");
  if (std::max(difference.base[0].threads, difference.changed[0].threads) > 1 &&
      !std::isnan(difference.base[0].hybrid + difference.changed[0].hybrid)) {
    notes.push_back(fmt::format("Hybrid efficiency is {} for the base, and {} for the new side.",
                                mean_hybrid(difference.base), mean_hybrid(difference.changed)));
  }
  std::vector<std::string> crowded;
  for (const auto* side : {&difference.base, &difference.changed}) {
    for (const Run& run : *side) {
      if (run.shared_cpus()) crowded.push_back(run.file);
    }
  }
  if (!crowded.empty())
    notes.push_back(fmt::format("Ranks had to share CPUs in {}, which distorts the times.",
                                name_some(crowded)));
  return notes;
}

std::string summary_of(const Difference& difference) {
  constexpr const char* verdicts[] = {"No regression", "Regression", "Inconclusive"};
  std::string text = fmt::format("{}: {}", verdicts[static_cast<int>(difference.verdict)],
                                 with_interval(difference.judged().slowdown));
  if (difference.whole) text += " with the time outside the run";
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
  const bool is_clear =
      change.time_changed || std::isnan(change.seconds.low) || change.part.kind == Part::event;
  const bool is_sampled = change.part.kind == Part::function;
  if (is_clear) return is_sampled ? "sampled CPU time" : describe_counts(change, true);
  // What is unchanged is left out here, so that the doubt fits into a table.
  std::string text = is_sampled ? "" : describe_counts(change, false);
  text += text.empty() ? "" : ", ";
  if (!change.is_large) return text + "time not clearly changed";
  if (!change.in_every_run) return text + "within the noise";
  return text + (change.seconds.estimate > 0 ? "longer in every run" : "shorter in every run");
}

std::string render_text(const Difference& difference, const TextStyle& style) {
  constexpr Tone tones[] = {Tone::good, Tone::bad, Tone::strong};
  Page page(style);
  page.unbroken_line(headline_of(difference), tones[static_cast<int>(difference.verdict)]);
  page.paragraph(
      fmt::format("Run time went from {} to {}. {}", format_seconds(difference.base_seconds),
                  format_seconds(difference.changed_seconds), describe_judging(difference)));
  if (const std::string energy = compare_energy(difference).summary; !energy.empty())
    page.paragraph(energy);
  for (const std::string& note : notes_of(difference)) page.paragraph(note);
  page.gap();
  if (difference.changes.empty()) {
    page.paragraph("No part of the run changed by enough to matter.");
    return page.text();
  }
  const std::vector<Cells> rows = rows_of_changes(difference);
  const std::vector<Column> columns = {{"What changed", Column::path},
                                       {"kind", Column::text},
                                       {"base"},
                                       {"change"},
                                       {"how", Column::text}};
  page.table(columns, page.has_room_for(columns, rows) ? rows : with_continuations(rows));
  page.paragraph(
      "A region's or a file's time is its slowest rank's; the others are means over ranks.",
      Tone::faint);
  if (rows.size() < difference.changes.size()) {
    page.paragraph(fmt::format("--format json or html lists all {}.", difference.changes.size()),
                   Tone::faint);
  }
  return page.text();
}

}  // namespace mpitally::analysis
