// The sections that answer "why is it slow, or stuck?".
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/format/quantities.hpp"
#include "analysis/text/text_report.hpp"

namespace mpitally::analysis {
namespace {

std::string time_bar(const Efficiency& efficiency, std::size_t width) {
  const auto cells = [&](double share) {
    return static_cast<std::size_t>(std::lround(share * width));
  };
  std::string bar(cells(efficiency.parallel), '#');
  bar.resize(std::max(bar.size(), cells(efficiency.communication)), '=');
  bar.resize(width, '.');
  return '[' + bar + ']';
}

void write_over_time(const Report& report, Page& page) {
  if (report.intervals.empty() || !page.style().allowance.extras) return;
  const auto series = [&](const char* lead, double Efficiency::*ratio) {
    std::string values;
    for (const IntervalEfficiency& interval : report.intervals) {
      values += format_ratio(interval.efficiency.*ratio) + ' ';
    }
    values.pop_back();
    page.paragraph(values, Tone::plain, lead);
  };
  series("  Over time: ", &Efficiency::parallel);
  if (!page.style().detailed) return;
  series("    balance: ", &Efficiency::load_balance);
  series("    comm.:   ", &Efficiency::communication);
  if (report.hosts.size() > 1) series("    hosts:   ", &Efficiency::between_hosts);
}

void write_overheads(const Overheads& overheads, std::string_view indent, Page& page) {
  std::string text;
  if (!std::isnan(overheads.startup_seconds)) {
    const std::string shutdown = std::isnan(overheads.shutdown_seconds)
                                     ? ""
                                     : ", shut-down " + format_seconds(overheads.shutdown_seconds);
    text = fmt::format("Apart from that: start-up {}{}.", format_seconds(overheads.startup_seconds),
                       shutdown);
  }
  if (!std::isnan(overheads.profiler_share)) {
    text += fmt::format("{}Estimated profiler cost: {}.", text.empty() ? "" : " ",
                        format_percent(overheads.profiler_share));
  }
  page.paragraph(text, Tone::plain, indent);
}

void write_finding(const Report& report, std::size_t index, Page& page) {
  const Finding& finding = report.findings[index];
  const double whole =
      std::max(report.efficiency ? report.efficiency->seconds : 0, finding.seconds);
  std::string title = finding_title(finding.kind);
  if (finding.seconds > 0 && finding.kind != "crash") {
    title += fmt::format(", {} ({} of the run)", format_seconds(finding.seconds),
                         format_percent(finding.seconds / whole));
  }
  page.paragraph(title + ". " + finding.message, Tone::bad, fmt::format("{}. ", index + 1));
  if (index >= page.style().allowance.explained) return;
  // A sentence a line is easier to read, where there is room.
  if (finding.kind == "hang" || page.style().allowance.explained >= 3) {
    for (const std::string& sentence : finding.evidence)
      page.paragraph(sentence, Tone::plain, "   - ");
  } else {
    std::string evidence;
    for (const std::string& sentence : finding.evidence)
      evidence.append(evidence.empty() ? "" : " ").append(sentence);
    page.paragraph(evidence, Tone::plain, "   ");
  }
  page.paragraph(finding.advice, Tone::strong, "   Next: ");
}

bool has_failed(const Report& report) {
  return std::any_of(report.findings.begin(), report.findings.end(), [](const Finding& finding) {
    return finding.kind == "hang" || finding.kind == "crash";
  });
}

void write_efficiency(const Report& report, Page& page) {
  const bool mpi = !report.job.mpi_library.empty() || report.job.ranks > 1;

  if (report.efficiency && mpi) {
    const Efficiency& efficiency = *report.efficiency;
    page.paragraph(describe_efficiency(efficiency), Tone::strong);
    page.paragraph(fmt::format("{}  # useful {}  = imbalance {}  . communication {}",
                               time_bar(efficiency, page.style().width < 95 ? 12 : 25),
                               format_seconds(efficiency.useful_seconds),
                               format_seconds(efficiency.imbalance_seconds),
                               format_seconds(efficiency.communication_seconds)),
                   Tone::plain, "  ");
    if (report.hosts.size() > 1) {
      page.paragraph(fmt::format("Load balance is {} between hosts x {} within them.",
                                 format_ratio(efficiency.between_hosts),
                                 format_ratio(efficiency.within_hosts)),
                     Tone::plain, "  ");
    }
    write_over_time(report, page);
  }
  if (page.style().allowance.extras)
    write_overheads(report.overheads, mpi && report.efficiency ? "  " : "", page);
}

}  // namespace

void write_job_section(const Report& report, Page& page) {
  const std::string& command = report.job.command.empty() ? report.job.program : report.job.command;
  if (!command.empty()) page.line(command, Tone::strong);
  const bool well = report.job.complete || report.outcome.status == "running";
  page.paragraph(report.outcome.summary, well ? Tone::plain : Tone::bad);
}

std::string describe_efficiency(const Efficiency& efficiency) {
  return fmt::format("Parallel efficiency {} = load balance {} x communication {}",
                     format_ratio(efficiency.parallel), format_ratio(efficiency.load_balance),
                     format_ratio(efficiency.communication));
}

void write_efficiency_section(const Report& report, Page& page) {
  if (!has_failed(report)) write_efficiency(report, page);
}

// After a hang or a crash, that is the news, and the efficiency comes after it.
void write_distorted_efficiency_section(const Report& report, Page& page) {
  if (has_failed(report) && page.style().allowance.extras) write_efficiency(report, page);
}

void write_findings_section(const Report& report, Page& page) {
  if (report.findings.empty())
    page.paragraph(report.verdict,
                   report.verdict == "No significant loss found." ? Tone::good : Tone::strong);
  const std::size_t shown = std::min(report.findings.size(), page.style().allowance.findings);
  for (std::size_t index = 0; index < shown; ++index) write_finding(report, index, page);
  page.omitted(report.findings.size() - shown, "finding");
}

void write_places(const std::vector<Place>& places, std::size_t most, Page& page) {
  std::vector<Cells> rows;
  for (std::size_t index = 0; index < std::min(places.size(), most); ++index) {
    const Place& place = places[index];
    rows.push_back(
        {std::to_string(place.ranks.size()), name_ranks(place.ranks), place.description});
  }
  page.table({{"Count"}, {"ranks", Column::text}, {"where at the last reading", Column::text}},
             rows);
  page.omitted(places.size() - rows.size(), "place");
}

void write_endings_section(const Report& report, Page& page) {
  const std::vector<EndingGroup>& endings = report.outcome.endings;
  const std::size_t most = page.style().detailed ? SIZE_MAX : 4;
  const bool plain = endings.size() == 1 &&
                     (endings[0].description == "finished" || endings[0].description == "running");
  std::vector<Cells> rows;
  for (std::size_t index = 0; !plain && index < std::min(endings.size(), most); ++index) {
    const EndingGroup& group = endings[index];
    rows.push_back({std::to_string(group.ranks.size()), name_ranks(group.ranks), group.description,
                    group.first_rank < 0
                        ? ""
                        : fmt::format("rank {} at {:.3f} s", group.first_rank, group.first_at)});
  }
  page.table(
      {{"Count"}, {"ranks", Column::text}, {"ending", Column::text}, {"first", Column::text}},
      rows);
  if (!plain) page.omitted(endings.size() - rows.size(), "ending");
  page.gap();
  write_places(report.outcome.places, most, page);
}

void write_caveats_section(const Report& report, Page& page) {
  for (const Caveat& caveat : report.caveats) {
    const bool routine = caveat.kind == "threads" || caveat.kind == "no_regions" ||
                         caveat.kind == "not_measured" || caveat.kind == "estimate";
    if (!routine || page.style().allowance.extras) page.paragraph(caveat.text, Tone::faint, "- ");
  }
  const bool several = report.job.ranks > 1 && report.options.rank < 0;
  std::string last = several ? "Calls and times are means over ranks, events are sums." : "";
  if (!page.style().detailed) last.append(several ? " " : "").append("--all shows everything.");
  page.paragraph(last, Tone::faint, "- ");
}

}  // namespace mpitally::analysis
