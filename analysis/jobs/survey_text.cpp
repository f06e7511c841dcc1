#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/format/quantities.hpp"
#include "analysis/jobs/render.hpp"

namespace mpitally::analysis::jobs {
namespace {

std::string format_hours(double hours) {
  if (std::isnan(hours)) return "-";
  return hours >= 99.95 ? fmt::format("{:.0f}", hours) : fmt::format("{:.3g}", hours);
}

std::string how_many(std::size_t count, std::string_view noun) {
  return counted(static_cast<std::int64_t>(count), noun);
}

std::string entry_text(const Field& field, const Entry& entry) {
  if (const auto* text = std::get_if<std::string>(&entry)) return text->empty() ? "-" : *text;
  const double value = std::get<double>(entry);
  if (!std::isfinite(value)) return "-";
  if (field.kind == "date") return local_time(value, "%F");
  if (field.kind == "seconds") return format_seconds(value);
  if (field.kind == "hours") return format_hours(value);
  if (field.kind == "ratio") return format_ratio(value);
  return field.kind == "percent" ? format_percent(value) : fmt::format("{:.0f}", value);
}

void put_sheet(Page& page, const Sheet& sheet, std::size_t top) {
  std::vector<Column> columns;
  std::vector<Cells> rows(top == 0 ? sheet.rows.size() : std::min(top, sheet.rows.size()));
  for (std::size_t index = 0; index < sheet.fields.size(); ++index) {
    const Field& field = sheet.fields[index];
    if (field.title.empty()) continue;
    columns.push_back({field.title, field.kind == "text"   ? Column::text
                                    : field.kind == "path" ? Column::path
                                                           : Column::number});
    for (std::size_t row = 0; row < rows.size(); ++row)
      rows[row].push_back(entry_text(field, sheet.rows[row][index]));
  }
  const std::size_t omitted = sheet.rows.size() - rows.size();
  page.gap();
  page.table(columns, std::move(rows));
  page.omitted(omitted, "row");
}

std::string tell_slow_host(const SlowHost& host) {
  return fmt::format(
      "{} took {} times as long as other hosts in {} of {}, of {} and {}, since {}. That cost {} "
      "core-hours.",
      host.name, format_ratio(host.slowness), host.slow_jobs, how_many(host.compared_jobs, "job"),
      how_many(host.programs, "program"), how_many(host.users, "user"),
      local_time(host.since, "%F"), format_hours(host.lost_core_hours));
}

std::string tell_slowdown(const Slowdown& step) {
  std::string text = fmt::format(
      "{} of {}, on {}, went from {} to {} on {}{}. That cost {} core-hours in {}.", step.program,
      step.user, counted(step.ranks, "rank"), format_seconds(step.seconds_before),
      format_seconds(step.seconds_after), local_time(step.since, "%F"),
      std::isnan(step.until) ? "" : ", until " + local_time(step.until, "%F"),
      format_hours(step.lost_core_hours), how_many(step.jobs_after, "job"));
  if (!step.removed.empty()) text += " Gone: " + name_some(step.removed, 5) + '.';
  if (!step.added.empty()) text += " New: " + name_some(step.added, 5) + '.';
  if (step.removed.empty() && step.added.empty()) text += " No change of its software is seen.";
  return text;
}

template <class Item>
void put_list(Page& page, std::string_view title, const std::vector<Item>& items, std::size_t top,
              std::string (*tell)(const Item&)) {
  if (items.empty()) return;
  page.gap();
  page.line(title, Tone::strong);
  const std::size_t shown = top == 0 ? items.size() : std::min(top, items.size());
  for (std::size_t index = 0; index < shown; ++index)
    page.paragraph(tell(items[index]), Tone::plain, "  - ");
  page.omitted(items.size() - shown, "row");
}

}  // namespace

std::vector<std::string> summary_of(const Survey& survey) {
  const Totals all = sum_of(survey);
  std::vector<std::string> sentences{"There are no jobs."};
  if (all.count > 0) {
    sentences[0] = fmt::format("{} used {} core-hours", how_many(all.count, "job"),
                               format_hours(all.core_hours));
    if (std::isfinite(all.lost_share())) {
      sentences[0] += fmt::format(" and lost {} ({})", format_hours(all.lost_core_hours),
                                  format_percent(all.lost_share()));
    }
    sentences[0] += '.';
  }
  for (const Totals& ending : sums_by(survey, "ending")) {
    const std::string who = how_many(ending.count, "job");
    const std::string hours = format_hours(ending.core_hours);
    if (ending.name == "hang") {
      sentences.push_back(
          fmt::format("{} hung, using {} core-hours, of which {} came after the hang began.", who,
                      hours, format_hours(ending.stalled_core_hours)));
    } else if (ending.name == "killed") {
      sentences.push_back(fmt::format("{} hit a time limit or {} cancelled, with {} core-hours.",
                                      who, ending.count == 1 ? "was" : "were", hours));
    }
  }
  if (!survey.skipped.empty()) {
    sentences.push_back(fmt::format("{} could not be read, and {} not counted.",
                                    how_many(survey.skipped.size(), "file"),
                                    survey.skipped.size() == 1 ? "is" : "are"));
  }
  return sentences;
}

std::string survey_text(const Survey& survey, std::string_view name, std::size_t top,
                        const TextStyle& style) {
  Page page(style);
  for (const std::string& sentence : summary_of(survey))
    page.paragraph(sentence, page.lines() == 0 ? Tone::strong : Tone::plain);
  // A sentence has room for the names of libraries, which a table would cut.
  if (name != "slowdowns") put_sheet(page, make_sheet(survey, name), top);
  if (name == "jobs" || name == "host")
    put_list(page, "Slow hosts", survey.slow_hosts, top, tell_slow_host);
  if (name == "jobs" || name == "program" || name == "slowdowns")
    put_list(page, "Programs that became slower", survey.slowdowns, top, tell_slowdown);
  return page.text();
}

}  // namespace mpitally::analysis::jobs
