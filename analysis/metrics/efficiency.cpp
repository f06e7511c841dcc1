#include "analysis/metrics/efficiency.hpp"

#include <algorithm>
#include <cmath>

#include "collector/store/spread_accumulator.hpp"

namespace mpitally::analysis {
namespace {

std::optional<Efficiency> efficiency_of(const Spread& useful, double seconds,
                                        double largest_host_mean) {
  if (!(seconds > 0 && useful.mean >= 0) || std::isinf(seconds)) return std::nullopt;
  const double most = std::min(std::fmax(useful.max, useful.mean), seconds);
  const double mean = std::min(useful.mean, most);
  Efficiency result;
  result.load_balance = most > 0 ? mean / most : 1;
  result.communication = most / seconds;
  result.parallel = mean / seconds;
  if (!std::isnan(largest_host_mean)) {
    const double host = std::clamp(largest_host_mean, mean, most);
    result.between_hosts = host > 0 ? mean / host : 1;
    result.within_hosts = most > 0 ? host / most : 1;
  }
  result.seconds = seconds;
  result.useful_seconds = mean;
  result.imbalance_seconds = most - mean;
  result.communication_seconds = seconds - most;
  return result;
}

}  // namespace

double useful_seconds(const RankRow& rank) {
  if (rank.state == RankState::missing || !std::isfinite(rank.run_seconds)) return not_measured;
  return std::max(rank.run_seconds - std::max(rank.run_mpi_seconds, 0.0), 0.0);
}

std::optional<Efficiency> job_efficiency(const Profile& profile) {
  SpreadAccumulator useful;
  std::vector<SpreadAccumulator> by_host(profile.hosts.size() + 1);
  double seconds = 0;
  for (const RankRow& rank : profile.ranks) {
    if (!(rank.run_seconds > 0)) continue;
    useful.add(rank.rank, useful_seconds(rank));
    by_host[rank.host_id + 1].add(rank.rank, useful_seconds(rank));
    seconds = std::max(seconds, rank.run_seconds);
  }
  double largest = not_measured;
  for (const SpreadAccumulator& host : by_host) largest = std::fmax(largest, host.spread().mean);
  return efficiency_of(useful.spread(), seconds, largest);
}

std::optional<Efficiency> region_efficiency(const RegionSummaryRow& region) {
  return efficiency_of(region.useful_seconds, region.seconds.max, region.host_useful_seconds);
}

std::vector<IntervalEfficiency> efficiency_over_time(const Profile& profile) {
  std::vector<IntervalEfficiency> intervals;
  for (const IntervalRow& row : profile.intervals) {
    const auto efficiency =
        efficiency_of(row.useful_seconds, row.run_seconds, row.host_useful_seconds);
    if (efficiency) intervals.push_back({row.start, row.end, *efficiency});
  }
  return intervals;
}

}  // namespace mpitally::analysis
