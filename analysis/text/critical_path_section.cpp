#include <fmt/format.h>

#include <cmath>

#include "analysis/format/quantities.hpp"
#include "analysis/format/safe_text.hpp"
#include "analysis/text/text_report.hpp"

namespace mpitally::analysis {
namespace {

template <class Line, class Name>
void write_path_shares(const PathShares& path, const std::vector<Line>& lines, const char* lead,
                       Name name, Page& page) {
  const std::size_t most = page.style().detailed ? 12 : 4;
  std::string text;
  for (std::size_t at = 0; at < std::min(lines.size(), most); ++at) {
    const double share = lines[at].seconds / path.seconds;
    if (share < 0.02 && at > 0) break;
    text += fmt::format("{}{} {}", at == 0 ? "" : ", ", name(lines[at]), format_percent(share));
  }
  page.paragraph(text, Tone::plain, lead);
}

void write_delays(const PathShares& path, Page& page) {
  page.paragraph(
      fmt::format(
          "A rank waits {} for late senders, {} for late receivers and {} in "
          "collectives. Replaying the calls as they were gives the measured time to within {}.",
          format_seconds(path.late_sender_seconds), format_seconds(path.late_receiver_seconds),
          format_seconds(path.collective_wait_seconds),
          format_percent(std::abs(path.replay_error))),
      Tone::plain, "  ");
  if (path.clock_error > 0) {
    page.paragraph(
        fmt::format("The hosts' clocks agree within {}.", format_seconds(2 * path.clock_error)),
        Tone::plain, "  ");
  }
  std::vector<Column> columns{
      {"Waited for rank"}, {"waiting"}, {"region", Column::path}, {"code", Column::text}};
  std::vector<Cells> rows;
  for (const PathShares::Delay& delay : path.delays) {
    if (rows.size() == 10) break;
    rows.push_back(
        {std::to_string(delay.rank), format_seconds(delay.seconds), delay.path, delay.place});
  }
  drop_empty_columns(columns, rows);
  page.gap();
  page.table(columns, rows);
}

}  // namespace

// On a short page it has a place only if ranks wait, and the totals do not tell for whom.
void write_critical_path_section(const Report& report, Page& page) {
  if (!report.path && page.style().detailed && report.job.ranks > 1) {
    page.paragraph(
        "The critical path is not known: there are too few windows in which all ranks' calls can "
        "be "
        "matched. Polling, threads, one-sided calls, pauses and a message that is never received "
        "prevent that.");
  }
  if (!report.path) return;
  const PathShares& path = *report.path;
  const bool tells_more = page.style().allowance.extras && path.serialisation < 0.9;
  if (!page.style().detailed && !tells_more) return;
  page.paragraph(fmt::format("The critical path, known for {} of the run. Communication is "
                             "serialisation {} x transfer {}.",
                             format_percent(path.coverage), format_ratio(path.serialisation),
                             format_ratio(path.transfer)),
                 Tone::strong);
  write_path_shares(
      path, path.ranks, "  Ranks:     ",
      [](const PathShares::OfRank& line) { return fmt::format("rank {}", line.rank); }, page);
  const auto name = [](const PathShares::OfName& line) {
    return line.name.empty() ? "outside regions" : shortened(line.name, 40);
  };
  if (path.regions.size() > 1 || path.regions.at(0).region_id >= 0)
    write_path_shares(path, path.regions, "  Regions:   ", name, page);
  write_path_shares(path, path.functions, "  Functions: ", name, page);
  if (!path.is_typical)
    page.paragraph("That part is unlike the rest of the run.", Tone::plain, "  ");
  if (page.style().detailed) write_delays(path, page);
}

}  // namespace mpitally::analysis
