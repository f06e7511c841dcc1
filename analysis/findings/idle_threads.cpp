#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/inquiry.hpp"
#include "analysis/format/quantities.hpp"

namespace mpitally::analysis {

// A waiting OpenMP thread spins in the runtime, where it is sampled, or sleeps.
std::vector<Finding> find_idle_threads(const Inquiry& inquiry) {
  constexpr double least_idle_share = 0.2;
  if (!inquiry.comparable) return {};
  Finding finding{"idle_threads"};
  double spinning = 0;
  double asleep = 0;
  double offered = 0;
  std::int64_t threads = 0;
  for (const SamplingRow& row : inquiry.profile.sampling) {
    if (row.workers <= 0 || !(row.worker_seconds > 0) || std::isnan(row.openmp_seconds)) continue;
    const RankRow& rank = inquiry.profile.ranks[row.rank];
    const double team = row.workers + 1.0;
    const double team_seconds = row.worker_seconds / row.workers * team;
    // More threads would not shorten the time that the rank spends in MPI.
    const double in_mpi = row.workers * (std::fmax(rank.run_mpi_seconds, 0.0) +
                                         std::fmax(rank.shutdown_seconds, 0.0));
    const double idle = row.openmp_seconds + row.worker_asleep_seconds - in_mpi;
    if (!(idle >= least_idle_share * team_seconds) || idle / team < inquiry.least_seconds) continue;
    finding.ranks.push_back(row.rank);
    finding.seconds += idle / team;
    spinning += row.openmp_seconds;
    asleep += row.worker_asleep_seconds;
    offered += team_seconds;
    threads = std::max(threads, std::int64_t{row.workers} + 1);
  }
  if (finding.ranks.empty()) return {};

  const auto ranks = static_cast<double>(finding.ranks.size());
  finding.seconds /= std::max<double>(ranks, inquiry.ranks);
  finding.message = fmt::format("The OpenMP threads of {} are idle for {} of their time.",
                                name_ranks(finding.ranks),
                                format_percent(std::min((spinning + asleep) / offered, 1.0)));
  finding.evidence = {fmt::format(
      "A rank's {} together spin in the OpenMP runtime for {} and sleep for {}, out of {}.",
      counted(threads, "thread"), format_seconds(spinning / ranks), format_seconds(asleep / ranks),
      format_seconds(offered / ranks))};
  finding.advice =
      "Parallelise the hottest serial functions and even out the loops, or use more ranks with "
      "fewer threads each.";
  return {finding};
}

}  // namespace mpitally::analysis
