#include "analysis/findings/inquiry.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/findings/extra_function.hpp"

namespace mpitally::analysis {
namespace {

// Smaller differences come and go between runs of a healthy job.
constexpr double least_share = 0.05;
constexpr double shortest_loss = 0.1;

// How much of an unfinished job's time may be due to the way in which it stopped, or to readings
// of different ages.
double unsettled_seconds(const Inquiry& inquiry) {
  const Job& job = inquiry.profile.job;
  double earliest_reading = HUGE_VAL;
  double shortest_wait = HUGE_VAL;
  double longest_wait = 0;
  for (const RankRow& rank : inquiry.profile.ranks) {
    if (rank.state != RankState::partial || !(rank.run_seconds > 0)) continue;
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

}  // namespace

Inquiry::Inquiry(const Profile& examined)
    : profile(examined),
      positions(locate_ranks(examined)),
      outcome(find_outcome(examined, positions)),
      waiting(split_collectives(examined)) {
  std::map<std::string_view, Ranks> by_program;
  for (const RankRow& rank : profile.ranks) {
    if (!(rank.run_seconds > 0) || std::isnan(useful_seconds(rank))) continue;
    by_program[rank.program].push_back(rank.rank);
    ++ranks;
    run_seconds = std::max(run_seconds, rank.run_seconds);
    most_queued_seconds = std::max(most_queued_seconds, queued_seconds(rank));
  }
  for (auto& program : by_program) programs.push_back(std::move(program.second));
  least_seconds = std::max(least_share * run_seconds, shortest_loss);
  comparable = unsettled_seconds(*this) < least_seconds;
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

void run_detectors(Inquiry& inquiry) {
  using Detector = std::vector<Finding> (*)(const Inquiry&);
  const std::vector<Detector> detectors = {
#define MPITALLY_FINDING(name) find_##name,
#include "analysis/findings/findings.def"
#undef MPITALLY_FINDING
  };
  for (const Detector detect : detectors) {
    for (Finding& finding : detect(inquiry)) {
      finding.seconds = std::fmax(finding.seconds, 0.0);
      finding.path = path_of(inquiry.profile, finding.region_id);
      if (finding.site_id >= 0) {
        finding.function = inquiry.profile.sites[finding.site_id].function;
        finding.site = inquiry.profile.sites[finding.site_id].site;
      }
      name_extra_function(inquiry, finding);
      inquiry.found.push_back(std::move(finding));
    }
  }
  std::stable_sort(inquiry.found.begin(), inquiry.found.end(),
                   [](const Finding& a, const Finding& b) { return a.seconds > b.seconds; });
}

}  // namespace mpitally::analysis
