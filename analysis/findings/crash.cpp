#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "analysis/findings/inquiry.hpp"
#include "analysis/format/quantities.hpp"

namespace mpitally::analysis {
namespace {

// Launchers and schedulers end ranks with signals too, but never with these.
bool ended_by_itself(const RankRow& rank) {
  constexpr int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS, SIGXFSZ};
  if (rank.ending == Ending::signaled)
    return std::count(std::begin(faults), std::end(faults), rank.signal) > 0;
  return rank.ending == Ending::aborted || rank.ending == Ending::exited;
}

// The ranks that ended before finishing, earliest first.
std::vector<const RankRow*> list_deaths(const Profile& profile) {
  std::vector<const RankRow*> deaths;
  for (const RankRow& rank : profile.ranks) {
    if (rank.state == RankState::partial && rank.ending != Ending::unknown &&
        last_reading(rank) >= 0)
      deaths.push_back(&rank);
  }
  std::stable_sort(deaths.begin(), deaths.end(), [](const RankRow* a, const RankRow* b) {
    return last_reading(*a) < last_reading(*b);
  });
  return deaths;
}

// Nothing if the whole job was ended from outside, as at a time limit.
const RankRow* first_to_fail(const Inquiry& inquiry, const std::vector<const RankRow*>& deaths) {
  // The ends of ranks that are killed together are seen up to this far apart.
  constexpr double together = 0.5;
  if (deaths.empty()) return nullptr;
  const RankRow& first = *deaths.front();
  for (const RankRow* rank : deaths) {
    if (last_reading(*rank) > last_reading(first) + together) break;
    if (ended_by_itself(*rank)) return rank;
  }
  if (first.signal == SIGTERM || first.signal == SIGINT || inquiry.outcome.partial_ranks < 2)
    return nullptr;
  if (deaths.size() == 1) return &first;
  // A rank whose ending is not known may have had the same SIGTERM as the rest.
  const bool unlike_the_rest =
      first.ending == Ending::signaled &&
      std::all_of(deaths.begin() + 1, deaths.end(),
                  [](const RankRow* rank) { return rank->signal == SIGTERM; });
  return unlike_the_rest || last_reading(*deaths[1]) > last_reading(first) + together ? &first
                                                                                      : nullptr;
}

// A rank that waits in MPI exits only when told to: by a handler of SIGTERM, or by its MPI library
// once the launcher has gone. Any other rank with the same exit code was told so too.
bool exited_like_a_waiting_rank(const Inquiry& inquiry, const std::vector<const RankRow*>& deaths,
                                const RankRow& rank) {
  return rank.ending == Ending::exited &&
         std::any_of(deaths.begin(), deaths.end(), [&](const RankRow* other) {
           return other->ending == Ending::exited && other->exit_code == rank.exit_code &&
                  inquiry.positions[other->rank].waits();
         });
}

std::string advise_on_death(const RankRow& rank) {
  if (rank.ending == Ending::aborted) return "Read what that rank printed before it gave up.";
  if (rank.ending == Ending::exited)
    return "Read what that rank printed last; every path out of the program should call "
           "MPI_Finalize or MPI_Abort.";
  if (ended_by_itself(rank))
    return "Run again with core files (ulimit -c unlimited), or build with -fsanitize=address.";
  return "Read the launcher's last lines, and look for the out-of-memory killer in that host's log "
         "(dmesg).";
}

}  // namespace

std::vector<Finding> find_crash(const Inquiry& inquiry) {
  const Profile& profile = inquiry.profile;
  const std::vector<const RankRow*> deaths = list_deaths(profile);
  const RankRow* rank = first_to_fail(inquiry, deaths);
  if (rank == nullptr) return {};
  const Position& position = inquiry.positions[rank->rank];
  // A rank that was stuck when it was killed did not start the trouble.
  const bool hung = !inquiry.found.empty();
  if (hung && position.waits() && !ended_by_itself(*rank)) return {};
  if (hung && exited_like_a_waiting_rank(inquiry, deaths, *rank)) return {};

  // All that the job computed may be lost.
  Finding finding{"crash", profile.job.seconds, {rank->rank}};
  finding.message =
      fmt::format("{} {} at {}{}.", capitalised(name_ranks_and_hosts(profile, finding.ranks)),
                  describe_ending(profile, *rank), format_seconds(last_reading(*rank)),
                  deaths.size() > 1 ? ", and was the first to fail" : "");
  if (position.thread != nullptr) {
    finding.region_id = position.thread->region_id;
    finding.site_id = position.thread->site_id;
    finding.evidence.push_back(fmt::format("It was {}.", describe_position(profile, position)));
  }
  if (!ended_by_itself(*rank) && rank->peak_resident_bytes > 0) {
    finding.evidence.push_back(fmt::format(
        "It had used {} of memory.", format_bytes(static_cast<double>(rank->peak_resident_bytes))));
  }
  finding.advice = advise_on_death(*rank);
  return {finding};
}

}  // namespace mpitally::analysis
