#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/inquiry.hpp"
#include "analysis/format/quantities.hpp"

namespace mpitally::analysis {
namespace {

// Until the first host is full, if its ranks go on growing; NaN if that is not known.
double seconds_until_full(const Profile& profile) {
  std::vector<double> used(profile.hosts.size());
  std::vector<double> growth(profile.hosts.size());
  for (const TrendRow& trend : profile.trends) {
    const RankRow& rank = profile.ranks[trend.rank];
    if (rank.host_id < 0) continue;
    used[rank.host_id] += static_cast<double>(rank.peak_resident_bytes);
    growth[rank.host_id] += std::fmax(trend.resident_growth, 0.0);
  }
  double least = not_measured;
  for (std::size_t host = 0; host < used.size(); ++host) {
    const auto memory = static_cast<double>(profile.hosts[host].memory_bytes);
    if (memory > 0 && growth[host] > 0)
      least = std::fmin(least, std::max(memory - used[host], 0.0) / growth[host]);
  }
  return least;
}

}  // namespace

std::vector<Finding> find_swapping(const Inquiry& inquiry) {
  // Loading a program from a cold disk takes some hundreds.
  constexpr std::int64_t least_faults = 1000;
  Finding finding{"placement"};
  finding.explains_excess = true;
  for (const RankRow& rank : inquiry.profile.ranks) {
    const double blocked = std::min(blocked_seconds(rank), useful_seconds(rank));
    if (rank.peak_swapped_bytes <= 0 || rank.major_faults < least_faults ||
        !(blocked >= inquiry.least_seconds))
      continue;
    finding.ranks.push_back(rank.rank);
    if (blocked <= finding.seconds) continue;
    finding.seconds = blocked;
    finding.evidence = {
        fmt::format("Rank {} had {} in swap, took {} and was off the CPU for {}.", rank.rank,
                    format_bytes(static_cast<double>(rank.peak_swapped_bytes)),
                    counted(rank.major_faults, "major fault"), format_seconds(blocked))};
  }
  if (finding.ranks.empty()) return {};
  finding.message =
      fmt::format("{} {} short of memory, and {}.",
                  capitalised(name_ranks_and_hosts(inquiry.profile, finding.ranks)),
                  verb(finding.ranks, "is", "are"), verb(finding.ranks, "swaps", "swap"));
  finding.advice = "Run fewer ranks on each host, or ask for more memory.";
  return {finding};
}

std::vector<Finding> find_memory_growth(const Inquiry& inquiry) {
  constexpr double least_bytes = 50e6;
  constexpr double least_growth_share = 0.2;
  const Profile& profile = inquiry.profile;
  Finding finding{"memory_growth"};
  const TrendRow* fastest = nullptr;
  for (const TrendRow& trend : profile.trends) {
    const RankRow& rank = profile.ranks[trend.rank];
    const double grown = trend.resident_growth * rank.run_seconds;
    if (!(grown >= std::max(least_bytes,
                            least_growth_share * static_cast<double>(rank.peak_resident_bytes))))
      continue;
    finding.ranks.push_back(trend.rank);
    if (fastest == nullptr || trend.resident_growth > fastest->resident_growth) fastest = &trend;
  }
  if (fastest == nullptr) return {};
  finding.message = fmt::format("The memory of {} grows steadily through the run.",
                                name_ranks_and_hosts(profile, finding.ranks));
  finding.evidence.push_back(fmt::format(
      "Rank {} gains {} a second, and has reached {}.", fastest->rank,
      format_bytes(fastest->resident_growth),
      format_bytes(static_cast<double>(profile.ranks[fastest->rank].peak_resident_bytes))));
  if (const double left = seconds_until_full(profile); !std::isnan(left)) {
    finding.evidence.push_back(
        fmt::format("At that rate a host is full after another {}.", format_seconds(left)));
  }
  finding.advice =
      "Look for a leak in the main loop with heaptrack or valgrind; MPI requests and types must be "
      "freed too.";
  return {finding};
}

}  // namespace mpitally::analysis
