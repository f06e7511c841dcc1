#include "analysis/findings/inquiry.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>

#include "analysis/findings/finding_stacks.hpp"
#include "analysis/findings/path_blame.hpp"
#include "analysis/findings/slow_ranks.hpp"

namespace mpitally::analysis {
namespace {

// Smaller differences come and go between runs of a healthy job.
constexpr double least_share_lost = 0.05;
constexpr double shortest_loss = 0.1;

// How much of an unfinished job's time may be due to the way in which it stopped, or to readings
// of different ages.
double unsettled_seconds(const Inquiry& inquiry, const std::vector<double>& runs) {
  const Job& job = inquiry.profile.job;
  double earliest_reading = HUGE_VAL;
  double shortest_wait = HUGE_VAL;
  double longest_wait = 0;
  for (const RankRow& rank : inquiry.profile.ranks) {
    if (rank.state != RankState::partial || std::isnan(runs[rank.rank])) continue;
    earliest_reading = std::fmin(earliest_reading, last_reading(rank));
    const Position& position = inquiry.positions[rank.rank];
    const double wait = position.waits() ? position.idle_seconds : 0;
    shortest_wait = std::min(shortest_wait, wait);
    longest_wait = std::max(longest_wait, wait);
  }
  // In a running job, some ranks wait at any moment. In one that has ended, they may have waited
  // for a rank that was already dying.
  const double wait = job.live ? std::min(shortest_wait, longest_wait) : longest_wait;
  return std::max({inquiry.outcome.stalled_seconds, job.seconds - earliest_reading, wait});
}

// Ranks that spin while they wait for a message also wait for a CPU, which may delay nobody. It
// does only where it lengthens their work, or the transfers on the critical path.
void discount_idle_queueing(Inquiry& inquiry) {
  double at_work = 0;
  for (const RankRow& rank : inquiry.profile.ranks) {
    const TimeAccount account = TimeAccount::of(rank);
    if (rank.busy_threads > 1 || !account.measures(Activity::queued)) return;
    at_work = std::max(at_work, account.in(Activity::queued));
  }
  const double delay = at_work + inquiry.run_seconds * (1 - inquiry.path->transfer);
  inquiry.queueing_is_harmless = delay < inquiry.least_seconds;
  inquiry.most_queued_seconds = std::min(inquiry.most_queued_seconds, delay);
}

}  // namespace

Inquiry::Inquiry(const Profile& examined, bool follows_path)
    : profile(examined),
      stacks(examined),
      positions(locate_ranks(examined, stacks)),
      outcome(find_outcome(examined, stacks, positions)),
      waiting(split_collectives(examined)) {
  if (follows_path) path = find_critical_path(profile, stacks);
  std::map<std::string_view, Ranks> by_program;
  const std::vector<double> runs = comparable_runs(profile);
  for (const RankRow& rank : profile.ranks) {
    if (rank.run_seconds > 0 && std::isnan(runs[rank.rank])) cut_short.push_back(rank.rank);
    if (std::isnan(runs[rank.rank]) || std::isnan(useful_seconds(rank))) continue;
    by_program[rank.program].push_back(rank.rank);
    ++ranks;
    run_seconds = std::max(run_seconds, runs[rank.rank]);
    most_queued_seconds = std::max(most_queued_seconds, queued_seconds(rank));
  }
  for (auto& program : by_program) programs.push_back(std::move(program.second));
  least_seconds = std::max(least_share_lost * run_seconds, shortest_loss);
  // When a suspension began and ended is known only so well.
  constexpr double suspension_error = 0.25;
  if (outcome.suspension.seconds > 0) least_seconds += suspension_error;
  if (path && path->is_typical && most_queued_seconds >= least_seconds)
    discount_idle_queueing(*this);
  comparable = unsettled_seconds(*this, runs) < least_seconds && !is_paused_unevenly(profile);
}

Ranks callers_of(const Inquiry& inquiry, const CallTotals& totals) {
  if (totals.ranks < inquiry.ranks)
    return Ranks(totals.seconds.max_rank < 0 ? 0 : 1, totals.seconds.max_rank);
  Ranks all;
  for (const Ranks& program : inquiry.programs)
    all.insert(all.end(), program.begin(), program.end());
  std::sort(all.begin(), all.end());
  return all;
}

void accept_finding(Inquiry& inquiry, Finding finding) {
  if (inquiry.queueing_is_harmless && finding.is_about_queueing) return;
  finding.seconds = std::fmax(finding.seconds, 0.0);
  finding.is_urgent = finding.is_urgent || is_failure(finding);
  if (std::isnan(finding.saving_seconds) && !is_failure(finding))
    finding.saving_seconds = finding.seconds;
  finding.path = path_of(inquiry.profile, finding.region_id);
  if (finding.site_id >= 0) {
    finding.function = inquiry.profile.sites[finding.site_id].function;
    finding.site = inquiry.profile.sites[finding.site_id].site;
  }
  place_in_code(inquiry, finding);
  inquiry.found.push_back(std::move(finding));
}

void detect_failures(Inquiry& inquiry) {
  for (const auto detect : {find_hang, find_crash}) {
    for (Finding& finding : detect(inquiry)) accept_finding(inquiry, std::move(finding));
  }
}

void run_detectors(Inquiry& inquiry) {
  using Detector = std::vector<Finding> (*)(const Inquiry&);
  const std::vector<Detector> detectors = {
#define MPITALLY_FINDING(name) find_##name,
#include "analysis/findings/findings.def"
#undef MPITALLY_FINDING
  };
  for (const Detector detect : detectors) {
    for (Finding& finding : detect(inquiry)) accept_finding(inquiry, std::move(finding));
  }
  blame_along_path(inquiry);
  drop_slight_stragglers(inquiry);
  std::ranges::stable_sort(inquiry.found, std::greater(), [](const Finding& finding) {
    return std::tuple(is_failure(finding), finding.is_urgent,
                      finding.is_urgent ? finding.seconds : finding.saving_seconds);
  });
}

}  // namespace mpitally::analysis
