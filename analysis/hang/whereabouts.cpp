#include "analysis/hang/whereabouts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/format/quantities.hpp"

namespace mpitally::analysis {
namespace {

bool tells_more(const ThreadRow& thread, const ThreadRow& other) {
  if (thread.ended != other.ended) return other.ended;
  if (thread.in_call != other.in_call) return thread.in_call;
  if (thread.in_call) return thread.entered_at < other.entered_at;
  return thread.site_id >= 0 && (other.site_id < 0 || thread.entered_at > other.entered_at);
}

Activity activity_of(const Profile& profile, const RankRow& rank, const ThreadRow* thread) {
  // A loop of polls is outside MPI for much of the time, but never for long.
  constexpr double longest_poll_gap = 2;
  if (thread == nullptr) return Activity::unknown;
  if (thread->site_id < 0) return Activity::computing;
  const bool polls = profile.sites[thread->site_id].kind == CallKind::poll && rank.failed_polls > 0;
  if (polls && last_reading(rank) - thread->entered_at < longest_poll_gap) return Activity::polling;
  return thread->in_call ? Activity::in_call : Activity::computing;
}

double idle_seconds_of(const RankRow& rank, const Position& position) {
  double since = std::fmax(rank.progressed_at, rank.started_at);
  // Entering a call is later than the end of the one before, and is known exactly.
  if (position.activity == Activity::in_call) since = std::fmax(since, position.thread->entered_at);
  return std::fmax(last_reading(rank) - since, 0.0);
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
  if (!position.waits()) {
    return fmt::format("outside MPI{}{}", region, thread.site_id < 0 ? "" : ", after " + call);
  }
  return fmt::format("{} {}{}{}{}", position.activity == Activity::polling ? "polling with" : "in",
                     call, detail, region.empty() ? "" : ",", region);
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

std::vector<Position> locate_ranks(const Profile& profile) {
  std::vector<Position> positions(profile.ranks.size(), {Activity::finished});
  if (profile.job.complete) return positions;
  for (const ThreadRow& thread : profile.threads) {
    const ThreadRow*& chosen = positions[thread.rank].thread;
    if (chosen == nullptr || tells_more(thread, *chosen)) chosen = &thread;
  }
  for (const RankRow& rank : profile.ranks) {
    if (rank.state == RankState::complete) continue;
    Position& position = positions[rank.rank];
    position.activity = activity_of(profile, rank, position.thread);
    position.idle_seconds = idle_seconds_of(rank, position);
  }
  return positions;
}

std::vector<Place> group_by_place(const Profile& profile, const std::vector<Position>& positions) {
  std::map<std::tuple<Activity, std::int32_t, std::int32_t>, std::size_t> known;
  std::vector<Place> places;
  for (std::size_t rank = 0; rank < positions.size(); ++rank) {
    const Position& position = positions[rank];
    if (position.activity == Activity::finished || position.thread == nullptr) continue;
    const ThreadRow& thread = *position.thread;
    const auto [entry, added] =
        known.try_emplace({position.activity, thread.region_id, thread.site_id}, places.size());
    if (added) {
      places.push_back({{},
                        thread.region_id,
                        thread.site_id,
                        position.waits(),
                        describe_place(profile, position, "")});
    }
    places[entry->second].ranks.push_back(static_cast<std::int32_t>(rank));
  }
  std::stable_sort(places.begin(), places.end(),
                   [](const Place& a, const Place& b) { return a.ranks.size() > b.ranks.size(); });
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
  if (position.waits()) {
    for (const WaitRow& wait : waits_of(profile, *position.thread))
      messages.push_back(describe_wait(wait));
  }
  return describe_place(profile, position,
                        messages.empty() ? "" : " (" + name_some(messages, 2) + ")");
}

}  // namespace mpitally::analysis
