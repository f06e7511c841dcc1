#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "analysis/findings/polling.hpp"
#include "analysis/findings/slow_ranks.hpp"
#include "analysis/format/quantities.hpp"
#include "analysis/metrics/scheduling.hpp"

namespace mpitally::analysis {

// Where work falls off gradually from rank to rank, the last is not idle by design.
Ranks workers_of(const Profile& profile, const Ranks& program) {
  std::vector<double> work;
  for (const std::int32_t rank : program) work.push_back(working_seconds(profile.ranks[rank]));
  if (work.size() < 3) return program;
  std::ranges::sort(work);
  const double least = 0.1 * work[work.size() / 2];
  const auto busy = std::ranges::lower_bound(work, least);
  if (2 * (busy - work.begin()) >= std::ssize(work) || *busy < 0.6 * busy[(work.end() - busy) / 2])
    return program;
  Ranks workers = program;
  std::erase_if(workers,
                [&](std::int32_t rank) { return working_seconds(profile.ranks[rank]) < least; });
  return workers;
}

// Where a few ranks do next to nothing, as servers do, the few are the news.
std::vector<Finding> find_idle_ranks(const Inquiry& inquiry) {
  if (!inquiry.comparable) return {};
  const Profile& profile = inquiry.profile;
  const std::vector<double> explained = explained_seconds(inquiry);
  std::vector<Finding> findings;
  for (const Ranks& program : inquiry.programs) {
    const Ranks workers = workers_of(profile, program);
    Finding finding{"idle_ranks"};
    std::ranges::set_difference(program, workers, std::back_inserter(finding.ranks));
    if (finding.ranks.empty()) continue;
    const auto mean_work = [&](const Ranks& ranks) {
      double sum = 0;
      for (const std::int32_t rank : ranks)
        sum += std::max(working_seconds(profile.ranks[rank]) - explained[rank], 0.0);
      return sum / static_cast<double>(ranks.size());
    };
    double queued = 0;  // of the workers, in whom it would pass for work
    double worked = 0;
    for (const std::int32_t rank : workers) {
      queued = std::max(queued, queued_seconds(profile.ranks[rank]));
      worked += working_seconds(profile.ranks[rank]);
    }
    finding.seconds = mean_work(workers) - mean_work(program);
    if (finding.seconds < inquiry.least_seconds || mean_work(workers) < 2 * queued) continue;
    finding.message = fmt::format("{} {} almost no work, unlike the other ranks.",
                                  capitalised(name_ranks_and_hosts(profile, finding.ranks)),
                                  verb(finding.ranks, "does", "do"));
    finding.evidence = {fmt::format(
        "Rank {} works for {} outside MPI, and the busy ranks for {} on average.", finding.ranks[0],
        format_seconds(working_seconds(profile.ranks[finding.ranks[0]])),
        format_seconds(worked / static_cast<double>(workers.size())))};
    finding.advice = fmt::format("Give {} a share of the work, or run with fewer ranks.",
                                 name_ranks(finding.ranks));
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace mpitally::analysis
