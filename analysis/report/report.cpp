#include "analysis/report/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "analysis/format/quantities.hpp"
#include "analysis/report/caveats.hpp"
#include "analysis/report/tables.hpp"
#include "collector/store/summarise.hpp"

namespace mpitally::analysis {
namespace {

template <class Row>
void copy_rows_of(std::int32_t rank, const Table<Row>& from, Table<Row>& to) {
  auto& copy = to.edit();
  const EventValues& events = from.events();
  copy.events.columns = events.columns;
  for (std::size_t row = 0; row < from.size(); ++row) {
    if (from[row].rank != rank) continue;
    copy.events.add_row();
    for (std::size_t event = 0; event < events.columns; ++event) {
      copy.events.set(copy.rows.size(), event, events.value_at(row, event),
                      events.coverage_at(row, event));
    }
    copy.rows.push_back(from[row]);
  }
}

// A profile whose summaries are those of one rank.
Profile only_rank(const Profile& profile, std::int32_t rank) {
  if (static_cast<std::size_t>(rank) >= profile.ranks.size()) {
    throw std::runtime_error(
        fmt::format("the job has no rank {}, only {}", rank,
                    counted(static_cast<std::int64_t>(profile.ranks.size()), "rank")));
  }
  Profile one;
  one.events = profile.events;
  one.paths = profile.paths;
  one.sites = profile.sites;
  copy_rows_of(rank, profile.regions, one.regions);
  copy_rows_of(rank, profile.mpi, one.mpi);
  summarise(one);
  return one;
}

Overheads measure_overheads(const Profile& profile) {
  Overheads most;
  for (const RankRow& rank : profile.ranks) {
    // A rank has 0 for a phase that it was never seen in, which is no measurement of that phase.
    if (rank.startup_seconds > 0)
      most.startup_seconds = std::fmax(most.startup_seconds, rank.startup_seconds);
    if (rank.shutdown_seconds > 0)
      most.shutdown_seconds = std::fmax(most.shutdown_seconds, rank.shutdown_seconds);
    most.profiler_seconds = std::fmax(most.profiler_seconds, rank.profiler_seconds);
  }
  if (profile.job.seconds > 0)
    most.profiler_share = std::min(most.profiler_seconds / profile.job.seconds, 1.0);
  return most;
}

std::string give_verdict(const Inquiry& inquiry, const std::optional<Efficiency>& efficiency) {
  constexpr double acceptable = 0.8;
  if (!inquiry.found.empty()) return inquiry.found.front().message;
  if (inquiry.ranks == 0) {
    const auto has_run = [](const RankRow& rank) { return rank.run_seconds > 0; };
    return std::any_of(inquiry.profile.ranks.begin(), inquiry.profile.ranks.end(), has_run)
               ? "Without MPI times, no loss can be found."
               : "No rank got far enough to be measured.";
  }
  if (!inquiry.comparable) {
    return inquiry.profile.job.live ? "No finding so far."
                                    : "No cause of lost time can be told from this profile.";
  }
  if (inquiry.most_queued_seconds >= inquiry.least_seconds) {
    return fmt::format(
        "No fault found in the job, but it had to share its CPUs: a rank waited for one for up to "
        "{} of the run. Repeat it on cores of its own.",
        format_percent(inquiry.most_queued_seconds / inquiry.run_seconds));
  }
  if (efficiency && efficiency->parallel < acceptable) {
    const double lost = efficiency->seconds - efficiency->useful_seconds;
    if (lost < inquiry.least_seconds)
      return "No significant loss found; the run is too short to judge.";
    return fmt::format(
        "No single cause stands out, but ranks spend {} of the run in MPI: see the costliest "
        "calls.",
        format_percent(1 - efficiency->parallel));
  }
  return "No significant loss found.";
}

void add_tables(const Inquiry& inquiry, Report& report) {
  const Profile& profile = inquiry.profile;
  const ReportOptions& options = report.options;
  const RegionChoice choice(profile, options.region);
  const Profile one = options.rank >= 0 ? only_rank(profile, options.rank) : Profile();
  const Profile& chosen = options.rank >= 0 ? one : profile;

  EventTotals events(profile);
  double rank_seconds = 0;
  double longest = 0;
  for (const RankRow& rank : profile.ranks) {
    if (rank.state == RankState::missing || (options.rank >= 0 && rank.rank != options.rank))
      continue;
    events.add(profile.ranks.events(), rank.rank);
    rank_seconds += std::fmax(rank.run_seconds, 0.0);
    longest = std::fmax(longest, rank.seconds);
  }
  report.metrics = events.metrics(longest);
  report.regions = list_regions(chosen, choice, options);
  if (options.region.empty())
    report.mpi_functions = list_mpi_functions(chosen, rank_seconds, options);
  report.mpi_calls = list_mpi_calls(chosen, rank_seconds, choice, options);
  if (options.rank < 0) report.waiting = list_waiting(inquiry, choice, options);
  if (options.region.empty()) report.hot = find_hot_functions(profile, options.rank);
  report.ranks = list_ranks(inquiry, options);
}

}  // namespace

Report make_report(const Profile& profile, const ReportOptions& options) {
  Inquiry inquiry(profile);
  run_detectors(inquiry);

  Report report;
  report.options = options;
  report.job = profile.job;
  report.hosts = profile.hosts.rows();
  report.events = profile.events.rows();
  report.outcome = inquiry.outcome;
  report.efficiency = job_efficiency(profile);
  report.intervals = efficiency_over_time(profile);
  report.overheads = measure_overheads(profile);
  report.verdict = give_verdict(inquiry, report.efficiency);
  report.findings = inquiry.found;
  add_tables(inquiry, report);
  report.caveats = list_caveats(inquiry, report);
  return report;
}

}  // namespace mpitally::analysis
