#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "analysis/findings/finding_stacks.hpp"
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

// Balancing gives each rank the mean, so the others take on a part of the excess.
double saved_by_balancing(const std::vector<double>& useful) {
  return std::ranges::max(useful) -
         std::accumulate(useful.begin(), useful.end(), 0.0) / static_cast<double>(useful.size());
}

void add_onset(const Inquiry& inquiry, std::int32_t rank, Finding& finding) {
  const Profile& profile = inquiry.profile;
  if (profile.intervals.empty()) return;
  for (const TrendRow& trend : profile.trends) {
    if (trend.rank != rank || std::isnan(trend.slow_since)) continue;
    const bool late = trend.slow_since > profile.intervals[0].start + 0.15 * inquiry.run_seconds;
    finding.evidence.push_back(
        late ? fmt::format("The imbalance began at about {}.", format_seconds(trend.slow_since))
             : "The imbalance is there from the start.");
  }
}

std::vector<Finding> stragglers_of(const Inquiry& inquiry, const Ranks& program,
                                   const std::vector<double>& explained) {
  // Three standard deviations, if the ranks' times were normal.
  constexpr double outlying_deviations = 3 * 1.4826;
  const Profile& profile = inquiry.profile;
  std::vector<double> causes;
  for (const std::int32_t rank : program) causes.push_back(explained[rank]);
  const auto [common, most_explained] = std::ranges::minmax(causes);
  std::vector<double> useful;
  for (const std::int32_t rank : program)
    useful.push_back(working_seconds(profile.ranks[rank]) - (explained[rank] - common));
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
  const std::string deed =
      finding.seconds > 10 * median * static_cast<double>(program.size() - 1)
          ? fmt::format("{} almost all the work", verb(finding.ranks, "does", "do"))
          : fmt::format("{} {} {}", verb(finding.ranks, "works", "work"),
                        compare_times(median + finding.seconds, median), usual);
  finding.message =
      fmt::format("{} {}{}.", who, deed,
                  finding.region_id < 0 ? "" : ", chiefly" + in_region(profile, finding.region_id));
  const bool has_other_causes = most_explained - common > 0.01 * finding.seconds;
  finding.evidence.push_back(
      fmt::format("{} {} works for {} outside MPI, and {} for {}.",
                  has_other_causes ? "Apart from what other findings cover, rank" : "Rank", worst,
                  format_seconds(median + finding.seconds), usual, format_seconds(median)));
  finding.saving_seconds = saved_by_balancing(useful);
  add_onset(inquiry, worst, finding);
  add_waiting_call(inquiry, finding);
  add_cause(inquiry, program, finding);
  return {finding};
}

// Cores differ in speed, above all virtual ones. A whole host that is slow is worth knowing of.
bool is_slight_straggler(const Inquiry& inquiry, const Finding& finding) {
  if (finding.kind != "straggler") return false;
  if (finding.saving_seconds < inquiry.least_seconds) return true;
  double queued = 0;
  for (const std::int32_t rank : finding.ranks)
    queued = std::max(queued, queued_seconds(inquiry.profile.ranks[rank]));
  return finding.saving_seconds * (1 - queued / finding.seconds) < 2 * inquiry.least_seconds &&
         !are_whole_hosts(inquiry.profile, program_of(inquiry, finding.ranks[0]), finding.ranks) &&
         is_slower_throughout(inquiry, finding);
}

}  // namespace

void drop_slight_stragglers(Inquiry& inquiry) {
  std::erase_if(inquiry.found,
                [&](const Finding& finding) { return is_slight_straggler(inquiry, finding); });
}

std::vector<Finding> find_straggler(const Inquiry& inquiry) {
  if (!inquiry.comparable) return {};
  const std::vector<double> explained = explained_seconds(inquiry);
  std::vector<Finding> findings;
  for (const Ranks& program : inquiry.programs) {
    for (Finding& finding : stragglers_of(inquiry, workers_of(inquiry.profile, program), explained))
      findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace mpitally::analysis
