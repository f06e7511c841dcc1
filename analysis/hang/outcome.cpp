#include "analysis/hang/outcome.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "analysis/account/job_account.hpp"
#include "analysis/format/quantities.hpp"
#include "collector/store/counts.hpp"

namespace mpitally::analysis {
namespace {

std::vector<EndingGroup> group_endings(const Profile& profile) {
  std::map<std::string, EndingGroup> groups;
  for (const RankRow& rank : profile.ranks) {
    EndingGroup& group = groups[describe_ending(profile, rank)];
    group.ranks.push_back(rank.rank);
    if (std::isnan(last_reading(rank)) || last_reading(rank) >= group.first_at) continue;
    group.first_at = last_reading(rank);
    group.first_rank = rank.rank;
  }
  std::vector<EndingGroup> endings;
  for (auto& [description, group] : groups) {
    group.description = description;
    endings.push_back(std::move(group));
  }
  std::stable_sort(endings.begin(), endings.end(), [](const EndingGroup& a, const EndingGroup& b) {
    return std::fmin(a.first_at, HUGE_VAL) < std::fmin(b.first_at, HUGE_VAL);
  });
  return endings;
}

std::int64_t count_successful_calls(const Profile& profile) {
  std::optional<std::int64_t> sum;
  for (const RankRow& rank : profile.ranks) {
    if (rank.mpi_calls < 0) continue;
    if (!sum) sum = 0;
    add_count(*sum,
              rank.mpi_calls - std::clamp<std::int64_t>(rank.failed_polls, 0, rank.mpi_calls));
  }
  return sum.value_or(-1);
}

double measure_stall(const Profile& profile, const std::vector<Position>& positions) {
  double latest_progress = 0;
  double longest_wait = 0;
  for (const RankRow& rank : profile.ranks) {
    const Position& position = positions[rank.rank];
    if (position.occupation == Occupation::unknown || position.occupation == Occupation::finished)
      continue;
    latest_progress = std::fmax(latest_progress, last_reading(rank) - position.idle_seconds);
    if (position.waits()) longest_wait = std::max(longest_wait, position.idle_seconds);
  }
  const double stalled = std::min(profile.job.seconds - latest_progress, longest_wait);
  return stalled >= stall_seconds ? stalled : 0;
}

// A collector that is suspended with its ranks can say so only afterwards.
bool has_fallen_silent(const Job& job) {
  return job.live && job.silent_seconds >= stall_seconds;
}

std::string describe_suspension(const Profile& profile, const Suspension& suspension) {
  if (has_fallen_silent(profile.job)) {
    return fmt::format(
        " No collector has written for {}, so the whole job is probably stopped or frozen.",
        format_seconds(profile.job.silent_seconds));
  }
  const bool lasts = !suspension.at_end.empty();
  const Ranks& ranks = lasts ? suspension.at_end : suspension.ranks;
  if (ranks.empty()) return "";
  const bool all = ranks.size() == profile.ranks.size();
  const std::string who = all ? "The job" : capitalised(name_ranks(ranks));
  const std::string_view were = all ? "was" : verb(ranks, "was", "were");
  if (!lasts) {
    return fmt::format(" {} {} suspended for {} of that.", who, were,
                       format_seconds(suspension.seconds));
  }
  const RankRow& first = profile.ranks[ranks[0]];
  const std::string length = format_seconds(first.resumed_at - first.suspended_at);
  if (!profile.job.live) return fmt::format(" {} {} suspended for the last {}.", who, were, length);
  return fmt::format(" {} {} been suspended for {}.", who, all ? "has" : verb(ranks, "has", "have"),
                     length);
}

std::string describe_progress(const Profile& profile, const std::vector<Position>& positions,
                              double stalled) {
  if (stalled > 0)
    return fmt::format(" No MPI call completed in the last {}.", format_seconds(stalled));
  double least_idle = HUGE_VAL;
  for (const RankRow& rank : profile.ranks) {
    if (positions[rank.rank].thread == nullptr || rank.state == RankState::complete ||
        rank.mpi_calls <= 0)
      continue;
    least_idle = std::min(least_idle, positions[rank.rank].idle_seconds);
  }
  if (std::isinf(least_idle) || profile.job.seconds < stall_seconds) return "";
  const char* tense = profile.job.live ? "is" : "was";
  if (least_idle < stall_seconds) return fmt::format(" It {} still making progress.", tense);
  return fmt::format(" It {} computing, with no MPI call for {}.", tense,
                     format_seconds(least_idle));
}

std::string summarise_outcome(const Profile& profile, const Outcome& outcome) {
  const auto ranks = static_cast<std::int64_t>(profile.ranks.size());
  const std::string hosts = counted(static_cast<std::int64_t>(profile.hosts.size()), "host");
  const std::string seconds = format_seconds(profile.job.seconds);
  if (profile.job.complete)
    return fmt::format("Complete: {} on {}, {}.", counted(ranks, "rank"), hosts,
                       format_seconds(elapsed_seconds(profile)));
  const std::string missing = outcome.missing_ranks > 0
                                  ? " (" + counted(outcome.missing_ranks, "rank") + " without data)"
                                  : "";
  if (profile.job.live) {
    return fmt::format("{}: {}{} on {}, {} so far.", capitalised(outcome.status),
                       counted(ranks, "rank"), missing, hosts, seconds);
  }
  return fmt::format("Incomplete: {} of {} finished{}, on {}; the profile ends at {}.",
                     outcome.complete_ranks, counted(ranks, "rank"), missing, hosts, seconds);
}

}  // namespace

std::string describe_ending(const Profile& profile, const RankRow& rank) {
  if (rank.state == RankState::missing) return "left no data";
  const bool complete = rank.state == RankState::complete;
  switch (rank.ending) {
    case Ending::exited:
      if (!complete && !profile.job.mpi_library.empty())
        return fmt::format("exited with code {} before MPI_Finalize", rank.exit_code);
      return rank.exit_code > 0 ? fmt::format("exited with code {}", rank.exit_code) : "finished";
    case Ending::aborted:
      return fmt::format("called MPI_Abort with code {}", rank.exit_code);
    case Ending::signaled:
      return fmt::format("died of {}{}", signal_name(rank.signal),
                         complete ? " after MPI_Finalize" : "");
    case Ending::vanished:
      return complete ? "finished" : "ended abruptly, by an unknown signal or _exit";
    default:
      if (complete) return "finished";
      if (lost_contact(profile, rank)) return "lost contact";
      if (rank.suspended) return "suspended";
      return profile.job.live ? "running" : "still ran at the last reading";
  }
}

Outcome find_outcome(const Profile& profile, const Stacks& stacks,
                     const std::vector<Position>& positions) {
  Outcome outcome;
  for (const RankRow& rank : profile.ranks) {
    outcome.complete_ranks += rank.state == RankState::complete ? 1 : 0;
    outcome.partial_ranks += rank.state == RankState::partial ? 1 : 0;
    outcome.missing_ranks += rank.state == RankState::missing ? 1 : 0;
  }
  outcome.mpi_calls = count_successful_calls(profile);
  outcome.stalled_seconds = measure_stall(profile, positions);
  outcome.suspension = find_suspension(profile);
  const bool suspended = has_fallen_silent(profile.job) || !outcome.suspension.at_end.empty();
  outcome.status = profile.job.complete          ? "complete"
                   : !profile.job.live           ? "incomplete"
                   : suspended                   ? "suspended"
                   : outcome.stalled_seconds > 0 ? "stalled"
                                                 : "running";
  outcome.summary =
      summarise_outcome(profile, outcome) + describe_suspension(profile, outcome.suspension);
  if (!suspended) outcome.summary += describe_progress(profile, positions, outcome.stalled_seconds);
  outcome.endings = group_endings(profile);
  outcome.places = group_by_place(profile, positions);
  outcome.stacks = group_stacks(profile, stacks, positions);
  outcome.last_place = describe_last_place(profile, stacks, positions);
  const double patience = profile.job.live ? stall_seconds : patience_with_the_dead;
  outcome.stands_still =
      outcome.partial_ranks > 0 && std::ranges::all_of(profile.ranks, [&](const RankRow& rank) {
        return rank.state != RankState::partial || positions[rank.rank].idle_seconds >= patience;
      });
  return outcome;
}

}  // namespace mpitally::analysis
