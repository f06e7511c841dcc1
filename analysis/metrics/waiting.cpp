#include "analysis/metrics/waiting.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include "analysis/metrics/scheduling.hpp"

namespace mpitally::analysis {

std::vector<Waiting> split_collectives(const Profile& profile) {
  using Key = std::pair<std::int32_t, std::int32_t>;
  std::map<Key, const WaitingSummaryRow*> samples;
  for (const WaitingSummaryRow& row : profile.waiting_summary)
    samples[{row.region_id, row.site_id}] = &row;
  std::map<Key, std::vector<LateRank>> late;
  for (const LateRankRow& row : profile.late_ranks) {
    if (row.waiting_seconds > 0)
      late[{row.region_id, row.site_id}].push_back({row.rank, row.waiting_seconds});
  }

  std::vector<Waiting> result;
  for (const SiteSummaryRow& call : profile.site_summary) {
    const auto found = samples.find({call.region_id, call.site_id});
    const CallTotals& totals = call.totals;
    if (found == samples.end() || totals.calls <= 0 || totals.ranks <= 0) continue;
    const WaitingSummaryRow& sample = *found->second;
    const double coverage = std::min(static_cast<double>(sample.samples) / totals.calls, 1.0);
    // A whole sample needs no scaling, which would add the time of a call that never returned.
    const double scale = coverage == 1 ? 1.0 / totals.ranks : totals.seconds.mean / sample.seconds;
    if (!std::isfinite(scale * sample.waiting_seconds)) continue;
    Waiting waiting{call.region_id,
                    call.site_id,
                    totals.ranks,
                    static_cast<double>(totals.calls) / totals.ranks,
                    coverage,
                    scale * sample.waiting_seconds,
                    scale * (sample.seconds - sample.waiting_seconds),
                    scale * sample.delay_seconds,
                    std::move(late[found->first])};
    for (LateRank& rank : waiting.late)
      rank.share = std::min(rank.share / sample.waiting_seconds, 1.0);
    std::stable_sort(waiting.late.begin(), waiting.late.end(),
                     [](const LateRank& a, const LateRank& b) { return a.share > b.share; });
    result.push_back(std::move(waiting));
  }
  std::stable_sort(result.begin(), result.end(), [](const Waiting& a, const Waiting& b) {
    return a.waiting_seconds * a.ranks > b.waiting_seconds * b.ranks;
  });
  return result;
}

std::vector<std::int32_t> late_ranks(const Profile& profile, const Waiting& waiting,
                                     double least_seconds) {
  std::vector<std::int32_t> ranks;
  if (waiting.delay_seconds < least_seconds) return ranks;
  for (const LateRank& late : waiting.late) {
    if (late.share < waiting.late.front().share / 2) break;
    if (late.share * waiting.delay_seconds < 2 * queued_seconds(profile.ranks[late.rank]))
      return {};
    ranks.push_back(late.rank);
  }
  std::sort(ranks.begin(), ranks.end());
  return ranks;
}

}  // namespace mpitally::analysis
