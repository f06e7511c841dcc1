#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/polling.hpp"
#include "analysis/findings/slow_ranks.hpp"
#include "analysis/format/quantities.hpp"

namespace mpitally::analysis {
namespace {

// How long the other ranks of a program were idle, in MPI or finished, on average.
double idle_seconds_of_others(const Inquiry& inquiry, const Ranks& program) {
  double sum = 0;
  for (std::size_t index = 1; index < program.size(); ++index) {
    sum += inquiry.run_seconds - working_seconds(inquiry.profile.ranks[program[index]]);
  }
  return sum / static_cast<double>(program.size() - 1);
}

// Serial work falls to a program's first rank; any other that works alone is a straggler.
void add_serial_regions(const Inquiry& inquiry, const Ranks& program, double explained,
                        std::vector<Finding>& findings) {
  const Profile& profile = inquiry.profile;
  const RankRow& first = profile.ranks[program[0]];
  double idle = idle_seconds_of_others(inquiry, program) - explained;
  std::vector<double> reported_within(profile.paths.size() + 1);
  for (auto id = static_cast<std::int32_t>(profile.region_summary.size()); id-- > 0;) {
    const RegionSummaryRow& region = profile.region_summary[id];
    const Spread& useful = region.useful_seconds;
    const double others =
        (useful.mean * region.ranks - useful.max) / static_cast<double>(program.size() - 1);
    const double seconds = std::min(useful.max - others - reported_within[id + 1], idle);
    if (useful.max_rank == first.rank && others <= 0.05 * useful.max &&
        seconds - queued_seconds(first) >= inquiry.least_seconds) {
      Finding finding{"serial", seconds, {first.rank}, id};
      finding.explains_excess = true;
      finding.saving_seconds = seconds * (1 - 1 / static_cast<double>(program.size()));
      finding.message = fmt::format("Only rank {} works in {}, while the rest wait.", first.rank,
                                    name_region(profile, id));
      finding.evidence.push_back(
          fmt::format("That takes {}, however many ranks there are.", format_seconds(useful.max)));
      add_waiting_call(inquiry, finding);
      finding.advice =
          "Share that work among the ranks, overlap it with theirs, or do it less often.";
      findings.push_back(std::move(finding));
      reported_within[id + 1] += seconds;
      idle -= seconds;
    }
    reported_within[profile.paths[id].parent_region_id + 1] += reported_within[id + 1];
  }
}

}  // namespace

std::vector<Finding> find_serial(const Inquiry& inquiry) {
  if (!inquiry.comparable) return {};
  const std::vector<double> explained = explained_seconds(inquiry);
  std::vector<Finding> findings;
  for (const Ranks& program : inquiry.programs) {
    if (program.size() > 1) add_serial_regions(inquiry, program, explained[program[0]], findings);
  }
  return findings;
}

}  // namespace mpitally::analysis
