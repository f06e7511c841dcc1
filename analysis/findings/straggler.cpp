#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "analysis/findings/polling.hpp"
#include "analysis/findings/slow_ranks.hpp"
#include "analysis/format/quantities.hpp"

namespace mpitally::analysis {
namespace {

// Of two middle values the lower, so that one of two ranks can stand out.
double lower_median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// Whether `slow` are several ranks, and all that `program` has on their hosts.
bool are_whole_hosts(const Profile& profile, const Ranks& program, const Ranks& slow) {
  std::map<std::int32_t, std::size_t> hosts;
  for (const std::int32_t rank : slow) ++hosts[profile.ranks[rank].host_id];
  const auto neighbours = std::count_if(program.begin(), program.end(), [&](std::int32_t rank) {
    return hosts.count(profile.ranks[rank].host_id) > 0;
  });
  return slow.size() > hosts.size() && static_cast<std::size_t>(neighbours) == slow.size() &&
         hosts.count(-1) == 0;
}

// The finding's seconds are saved if the excess goes away, and fewer if others have to take it on.
void add_saving(const std::vector<double>& useful, Finding& finding) {
  const double mean = std::accumulate(useful.begin(), useful.end(), 0.0) / useful.size();
  const double saving = *std::max_element(useful.begin(), useful.end()) - mean;
  if (saving < 0.9 * finding.seconds) {
    finding.evidence.push_back(
        fmt::format("Sharing the excess among all ranks saves up to {}.", format_seconds(saving)));
  }
}

void add_onset(const Inquiry& inquiry, std::int32_t rank, Finding& finding) {
  const Profile& profile = inquiry.profile;
  if (profile.intervals.empty()) return;
  for (const TrendRow& trend : profile.trends) {
    if (trend.rank != rank || std::isnan(trend.slow_since)) continue;
    const bool late = trend.slow_since > profile.intervals[0].start + 0.15 * inquiry.run_seconds;
    finding.evidence.push_back(
        late ? fmt::format("This began at about {}.", format_seconds(trend.slow_since))
             : "It is so from the start of the run.");
  }
}

std::vector<Finding> stragglers_of(const Inquiry& inquiry, const Ranks& program,
                                   const std::vector<double>& explained) {
  // Three standard deviations, if the ranks' times were normal.
  constexpr double outlying_deviations = 3 * 1.4826;
  const Profile& profile = inquiry.profile;
  std::vector<double> useful;
  for (const std::int32_t rank : program)
    useful.push_back(working_seconds(profile.ranks[rank]) - explained[rank]);
  const double median = lower_median(useful);
  std::vector<double> deviations = useful;
  for (double& deviation : deviations) deviation = std::abs(deviation - median);
  const double least =
      std::max(inquiry.least_seconds, outlying_deviations * lower_median(deviations));

  Finding finding{"straggler"};
  finding.explains_excess = true;
  std::int32_t worst = -1;
  std::size_t outliers = 0;
  for (std::size_t index = 0; index < program.size(); ++index) {
    const double excess = useful[index] - median;
    outliers += excess >= least ? 1 : 0;
    if (excess < least ||
        excess - queued_seconds(profile.ranks[program[index]]) < inquiry.least_seconds)
      continue;
    finding.ranks.push_back(program[index]);
    if (excess > finding.seconds) worst = program[index];
    finding.seconds = std::max(finding.seconds, excess);
  }
  if (worst < 0) return {};
  const bool hosts = are_whole_hosts(profile, program, finding.ranks);
  if (!hosts && outliers > std::max<std::size_t>(program.size() / 4, 1)) return {};

  finding.region_id = region_of_excess(profile, worst, finding.seconds);
  const std::string who =
      hosts ? fmt::format("All ranks on {} ({})", name_hosts(profile, finding.ranks),
                          name_ranks(finding.ranks))
            : capitalised(name_ranks_and_hosts(profile, finding.ranks));
  const char* usual = program.size() == 2 ? "the other rank" : "the median rank";
  finding.message =
      fmt::format("{} {} {} {}{}.", who, verb(finding.ranks, "works", "work"),
                  compare_times(median + finding.seconds, median), usual,
                  finding.region_id < 0 ? "" : ", chiefly" + in_region(profile, finding.region_id));
  finding.evidence.push_back(fmt::format("Rank {} works for {} outside MPI, and {} for {}.", worst,
                                         format_seconds(median + finding.seconds), usual,
                                         format_seconds(median)));
  add_saving(useful, finding);
  add_onset(inquiry, worst, finding);
  add_waiting_call(inquiry, finding);
  add_cause(inquiry, program, finding);
  return {finding};
}

}  // namespace

std::vector<Finding> find_straggler(const Inquiry& inquiry) {
  if (!inquiry.comparable) return {};
  const std::vector<double> explained = explained_seconds(inquiry);
  std::vector<Finding> findings;
  for (const Ranks& program : inquiry.programs) {
    for (Finding& finding : stragglers_of(inquiry, program, explained))
      findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace mpitally::analysis
