#include "analysis/hang/whereabouts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/format/quantities.hpp"
#include "analysis/hang/last_stacks.hpp"
#include "analysis/hang/suspension.hpp"

namespace mpitally::analysis {
namespace {

bool seldom_polls(const RankRow& rank) {
  return rank.failed_poll_seconds < 0.1 * (last_reading(rank) - rank.progressed_at);
}

Occupation occupation_of(const Profile& profile, const RankRow& rank, const ThreadRow& thread) {
  // A loop of polls is outside MPI for much of the time, but never for long.
  constexpr double longest_poll_gap = 2;
  if (thread.site_id < 0 || thread.ended) return Occupation::computing;
  const bool polls = profile.sites[thread.site_id].kind == CallKind::poll && rank.failed_polls > 0;
  const bool works_between = thread.busy && seldom_polls(rank);
  if (polls && unsuspended_seconds(rank, thread.entered_at) < longest_poll_gap)
    return works_between ? Occupation::computing : Occupation::polling;
  return thread.in_call ? Occupation::in_call : Occupation::computing;
}

// A listener's wait is the rank's only once no other thread is left to work.
auto importance_of(const ThreadRow& thread, Occupation occupation) {
  const bool waits = occupation != Occupation::computing;
  const int order = thread.ended ? 0 : waits ? (thread.listener ? 2 : 4) : (thread.idle ? 1 : 3);
  const double time = thread.site_id < 0 ? -HUGE_VAL : thread.entered_at;
  const bool in_call = occupation == Occupation::in_call;
  return std::tuple(order, in_call, waits && thread.thread == 0, in_call ? -time : time);
}

Position locate_rank(const Profile& profile, const RankRow& rank,
                     std::span<const ThreadRow> threads) {
  Position position{.threads = threads, .has_company = rank.unlisted_threads > 0};
  for (const ThreadRow& thread : threads) {
    const Occupation occupation = occupation_of(profile, rank, thread);
    if (occupation == Occupation::computing && !thread.ended && !thread.idle)
      position.has_company = true;
    if (position.thread == nullptr ||
        importance_of(thread, occupation) > importance_of(*position.thread, position.occupation)) {
      position.thread = &thread;
      position.occupation = occupation;
    }
  }
  if (position.waits() && position.thread->listener && position.has_company)
    position.occupation = Occupation::computing;
  position.polls_seldom = position.occupation == Occupation::polling && seldom_polls(rank);
  double since = std::fmax(rank.progressed_at, rank.started_at);
  // Progress is dated only by the reading that saw it, but entering a call is known exactly. No
  // call has ended since then, unless on another thread.
  if (position.occupation == Occupation::in_call) {
    const auto has_called = [](const ThreadRow& thread) { return thread.site_id >= 0; };
    if (std::ranges::count_if(threads, has_called) == 1) since = rank.started_at;
    since = std::fmax(since, position.thread->entered_at);
  }
  position.idle_seconds = std::fmax(unsuspended_seconds(rank, since), 0.0);
  return position;
}

// A waiting MPI calls these. If the program has its own in place of the C library's, they are still
// no callbacks.
constexpr std::string_view waiting_functions[] = {
    "sched_yield", "usleep",        "nanosleep",    "poll",   "select", "epoll_wait",
    "malloc",      "clock_gettime", "gettimeofday", "calloc", "free",   "realloc"};

// MPI_Finalize begins by calling the program's callbacks on MPI_COMM_SELF, which may work for long
// and still communicate. Until they return, the rank has not left.
bool is_cleaning_up(const Profile& profile, const Stacks& stacks, std::int32_t rank,
                    const Position& position) {
  if (!position.waits() || profile.sites[position.thread->site_id].kind != CallKind::finalize)
    return false;
  const ThreadStackRow* row = principal_stack(profile, rank, position);
  if (row == nullptr || row->stack_id < 0) return false;
  const std::vector<std::int32_t> frames = stacks.frames_of(row->stack_id);
  const auto kind = [&](std::int32_t id) { return stacks.code(id).kind; };
  const auto mpi = std::ranges::find(frames, CodeKind::mpi, kind);
  const auto callback = std::ranges::find(mpi, frames.end(), CodeKind::user, kind);
  return callback != frames.end() &&
         std::ranges::count(waiting_functions, stacks.code(*callback).name) == 0;
}

std::string describe_wait(const WaitRow& wait) {
  const std::string peer = wait.peer >= 0          ? fmt::format("rank {}", wait.peer)
                           : wait.peer == any_peer ? "any rank"
                                                   : "another job";
  return fmt::format("{} {}, {}", wait.kind == WaitKind::receive ? "from" : "to", peer,
                     wait.tag == any_tag ? "any tag" : fmt::format("tag {}", wait.tag));
}

std::string describe_place(const Profile& profile, const Position& position,
                           std::string_view detail) {
  if (position.thread == nullptr) return "at an unknown place";
  const ThreadRow& thread = *position.thread;
  const std::string region = in_region(profile, thread.region_id);
  const std::string call = name_call(profile, thread.site_id);
  if (!position.waits() && thread.listener)
    return fmt::format("working, while a thread listens in {}", call);
  if (!position.waits()) {
    return fmt::format("outside MPI{}{}", region, thread.site_id < 0 ? "" : ", after " + call);
  }
  return fmt::format("{} {}{}{}{}",
                     position.occupation == Occupation::polling ? "polling with" : "in", call,
                     detail, region.empty() ? "" : ",", region);
}

}  // namespace

double last_reading(const RankRow& rank) {
  return rank.started_at + rank.seconds;
}

bool lost_contact(const Profile& profile, const RankRow& rank) {
  const double patience = std::fmax(stall_seconds, 3 * profile.job.snapshot_seconds);
  return rank.state == RankState::partial && rank.ending == Ending::unknown &&
         profile.job.seconds - last_reading(rank) > patience;
}

std::vector<Position> locate_ranks(const Profile& profile, const Stacks& stacks) {
  std::vector<Position> positions(profile.ranks.size(), {Occupation::finished});
  if (profile.job.complete) return positions;
  for (const RankRow& rank : profile.ranks) {
    if (rank.state == RankState::complete) continue;
    const std::vector<ThreadRow>& threads = profile.threads.rows();
    const auto first = std::ranges::lower_bound(threads, rank.rank, {}, &ThreadRow::rank);
    const auto last = std::ranges::upper_bound(threads, rank.rank, {}, &ThreadRow::rank);
    Position& position = positions[rank.rank] = locate_rank(profile, rank, {first, last});
    if (is_cleaning_up(profile, stacks, rank.rank, position))
      position.occupation = Occupation::computing;
  }
  return positions;
}

std::vector<Whereabouts> group_by_place(const Profile& profile,
                                        const std::vector<Position>& positions) {
  std::map<std::tuple<Occupation, std::int32_t, std::int32_t>, std::size_t> known;
  std::vector<Whereabouts> places;
  for (std::size_t rank = 0; rank < positions.size(); ++rank) {
    const Position& position = positions[rank];
    if (position.occupation == Occupation::finished || position.thread == nullptr) continue;
    const ThreadRow& thread = *position.thread;
    const auto [entry, added] =
        known.try_emplace({position.occupation, thread.region_id, thread.site_id}, places.size());
    if (added) {
      places.push_back({{},
                        thread.region_id,
                        thread.site_id,
                        position.waits(),
                        describe_place(profile, position, ""),
                        thread.region_id >= 0 ? profile.paths[thread.region_id].path : ""});
    }
    places[entry->second].ranks.push_back(static_cast<std::int32_t>(rank));
  }
  std::stable_sort(places.begin(), places.end(), [](const Whereabouts& a, const Whereabouts& b) {
    return a.ranks.size() > b.ranks.size();
  });
  return places;
}

std::vector<WaitRow> waits_of(const Profile& profile, const ThreadRow& thread) {
  std::vector<WaitRow> waits;
  auto row = std::partition_point(profile.waits.begin(), profile.waits.end(),
                                  [&](const WaitRow& wait) { return wait.rank < thread.rank; });
  for (; row != profile.waits.end() && row->rank == thread.rank; ++row) {
    if (row->thread == thread.thread) waits.push_back(*row);
  }
  return waits;
}

std::string describe_position(const Profile& profile, const Position& position) {
  std::vector<std::string> messages;
  // A call on a file or a window is recorded as waiting for any member of its communicator.
  const CallKind kind =
      position.waits() ? profile.sites[position.thread->site_id].kind : CallKind::other;
  if (position.waits() && kind != CallKind::io && kind != CallKind::one_sided) {
    for (const WaitRow& wait : waits_of(profile, *position.thread))
      messages.push_back(describe_wait(wait));
  }
  return describe_place(profile, position,
                        messages.empty() ? "" : " (" + name_some(messages, 2) + ")");
}

}  // namespace mpitally::analysis
