#include "analysis/hang/wait_for.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace mpitally::analysis {
namespace {

// A call that waits for several messages may have some of them already.
enum class Need : std::uint8_t { none, possible, firm };

class WaitFor {
 public:
  WaitFor(const Profile& profile, const std::vector<Position>& positions, double patience)
      : profile_(profile),
        positions_(positions),
        patience_(patience),
        needs_(positions.size()),
        peers_(positions.size()) {
    for (const RankRow& rank : profile.ranks) {
      if (!is_stuck(rank.rank)) continue;
      result_.stuck.push_back(rank.rank);
      seen_stuck_at_ = std::min(seen_stuck_at_, last_reading(rank));
    }
  }

  Blockage analyse() {
    if (result_.stuck.empty()) return result_;
    follow_messages();
    follow_collectives();
    if (!blame_mismatch() && !blame_ends(Need::firm) && !blame_ends(Need::possible) &&
        !blame_cycle())
      blame_absent();
    return result_;
  }

 private:
  const ThreadRow& thread_of(std::int32_t rank) const { return *positions_[rank].thread; }
  CallKind kind_of(std::int32_t rank) const { return profile_.sites[thread_of(rank).site_id].kind; }

  bool ended_early(std::int32_t rank) const {
    const RankRow& row = profile_.ranks[rank];
    return row.ending != Ending::unknown &&
           profile_.job.seconds - last_reading(row) >= stall_seconds;
  }
  bool is_stuck(std::int32_t rank) const {
    return positions_[rank].waits() && positions_[rank].idle_seconds >= patience_ &&
           !ended_early(rank) && !lost_contact(profile_, profile_.ranks[rank]);
  }

  // Ranks are not read at the same moment, so this one may just have set the stuck ones free.
  bool moved_lately(std::int32_t rank) const {
    constexpr double delivery_seconds = 1;
    return last_reading(profile_.ranks[rank]) - positions_[rank].idle_seconds >
           seen_stuck_at_ - delivery_seconds;
  }

  // Why a rank that waits for nobody does not do its part; `unknown` if it does wait.
  Obstacle obstacle_of(std::int32_t rank) const {
    const Position& position = positions_[rank];
    const Obstacle left = moved_lately(rank) ? Obstacle::elsewhere : Obstacle::departed;
    if (position.activity == Activity::finished || ended_early(rank)) return left;
    if (position.activity == Activity::unknown || lost_contact(profile_, profile_.ranks[rank]))
      return Obstacle::silent;
    if (position.waits() && kind_of(rank) == CallKind::finalize) return left;
    return is_stuck(rank) ? Obstacle::unknown : Obstacle::elsewhere;
  }

  // A send and its receive that have both been posted need nothing but time.
  bool is_matched(const WaitRow& wait) const {
    if (!is_stuck(wait.peer)) return false;
    const std::vector<WaitRow> theirs = waits_of(profile_, thread_of(wait.peer));
    return std::any_of(theirs.begin(), theirs.end(), [&](const WaitRow& other) {
      return other.kind != wait.kind && (other.peer == wait.rank || other.peer == any_peer) &&
             (other.tag == wait.tag || other.tag == any_tag || wait.tag == any_tag);
    });
  }

  void follow_messages() {
    for (const std::int32_t rank : result_.stuck) {
      for (const WaitRow& wait : waits_of(profile_, thread_of(rank))) {
        result_.wildcard = result_.wildcard || wait.peer == any_peer;
        if (static_cast<std::size_t>(wait.peer) >= needs_.size() || is_matched(wait)) continue;
        peers_[rank].push_back(wait.peer);
        needs_[wait.peer] =
            std::max(needs_[wait.peer], is_single(rank) ? Need::firm : Need::possible);
      }
    }
  }

  // Whether a rank can only go on once one particular message has gone or come.
  bool is_single(std::int32_t rank) const {
    return positions_[rank].activity == Activity::in_call && thread_of(rank).pending <= 1;
  }

  void follow_collectives() {
    std::map<std::pair<std::int32_t, std::int64_t>, Ranks> instances;
    for (const std::int32_t rank : result_.stuck) {
      const ThreadRow& thread = thread_of(rank);
      if (thread.communicator_id >= 0 && thread.sequence > 0)
        instances[{thread.communicator_id, thread.sequence}].push_back(rank);
    }
    if (instances.empty()) return;
    std::vector<std::int64_t> latest(profile_.communicators.size());
    auto largest = instances.begin();
    for (auto instance = instances.begin(); instance != instances.end(); ++instance) {
      latest[instance->first.first] = instance->first.second;
      if (instance->second.size() > largest->second.size()) largest = instance;
    }
    Gathering gathering = split_by_function(largest->second);
    const bool synchronises = kind_of(gathering.ranks[0]) == CallKind::synchronising;
    for (const MemberRow& member : profile_.members) {
      if (member.collectives < latest[member.communicator_id]) needs_[member.rank] = Need::firm;
      if (member.communicator_id != gathering.communicator_id) continue;
      if (member.collectives < gathering.sequence) {
        gathering.missing.push_back(member.rank);
      } else if (synchronises && has_left(member.rank, largest->second)) {
        gathering.gone.push_back(member.rank);
      }
    }
    result_.gathering = std::move(gathering);
  }

  bool has_left(std::int32_t rank, const Ranks& inside) const {
    if (std::binary_search(inside.begin(), inside.end(), rank) || moved_lately(rank)) return false;
    const Position& position = positions_[rank];
    if (!position.waits()) return position.activity != Activity::unknown;
    const ThreadRow& model = thread_of(inside[0]);
    return position.thread->communicator_id != model.communicator_id ||
           position.thread->sequence != model.sequence;
  }

  // One nonblocking collective may be awaited through any call, and large counts have a suffix.
  std::string_view collective_of(std::int32_t rank) const {
    if (kind_of(rank) == CallKind::wait || kind_of(rank) == CallKind::poll) return "nonblocking";
    const std::string_view function = profile_.sites[thread_of(rank).site_id].function;
    return function.substr(0, function.size() - (function.ends_with("_c") ? 2 : 0));
  }

  Gathering split_by_function(const Ranks& ranks) const {
    std::map<std::string_view, std::size_t> counts;
    std::string_view commonest = collective_of(ranks[0]);
    for (const std::int32_t rank : ranks) {
      if (++counts[collective_of(rank)] > counts[commonest]) commonest = collective_of(rank);
    }
    Gathering gathering{thread_of(ranks[0]).communicator_id, thread_of(ranks[0]).sequence};
    for (const std::int32_t rank : ranks)
      (collective_of(rank) == commonest ? gathering.ranks : gathering.others).push_back(rank);
    return gathering;
  }

  bool blame(Obstacle obstacle, Ranks culprits, bool certain) {
    if (culprits.empty()) return false;
    result_.obstacle = obstacle;
    result_.culprits = std::move(culprits);
    result_.certain = certain;
    return true;
  }

  bool blame_mismatch() {
    if (!result_.gathering) return false;
    const Gathering& gathering = *result_.gathering;
    return blame(Obstacle::mismatch, gathering.others, true) ||
           (gathering.missing.empty() && blame(Obstacle::mismatch, gathering.gone, true));
  }

  template <class Test>
  Ranks ranks_where(Test test) const {
    Ranks ranks;
    for (const RankRow& rank : profile_.ranks) {
      if (test(rank.rank)) ranks.push_back(rank.rank);
    }
    return ranks;
  }

  // The ends of the chains of waiting.
  bool blame_ends(Need least) {
    const auto blame_kind = [&](Obstacle obstacle) {
      const auto guilty = [&](std::int32_t rank) {
        return needs_[rank] >= least && obstacle_of(rank) == obstacle;
      };
      return blame(obstacle, ranks_where(guilty),
                   obstacle == Obstacle::departed && least == Need::firm);
    };
    if (least == Need::firm && blame_kind(Obstacle::departed)) return true;
    return blame_kind(Obstacle::silent) || blame_kind(Obstacle::elsewhere) ||
           blame_kind(Obstacle::departed);
  }

  // What is left of a graph after removing, again and again, the nodes that no edge leads to.
  static std::vector<bool> peel(const std::vector<Ranks>& edges) {
    std::vector<std::int32_t> incoming(edges.size());
    for (const Ranks& targets : edges) {
      for (const std::int32_t target : targets) ++incoming[target];
    }
    Ranks loose;
    for (std::size_t node = 0; node < edges.size(); ++node) {
      if (incoming[node] == 0) loose.push_back(static_cast<std::int32_t>(node));
    }
    std::vector<bool> left(edges.size(), true);
    while (!loose.empty()) {
      const std::int32_t node = loose.back();
      loose.pop_back();
      left[node] = false;
      for (const std::int32_t target : edges[node]) {
        if (--incoming[target] == 0) loose.push_back(target);
      }
    }
    return left;
  }

  bool blame_cycle() {
    std::vector<Ranks> waiters(peers_.size());
    for (const std::int32_t rank : result_.stuck) {
      for (const std::int32_t peer : peers_[rank]) waiters[peer].push_back(rank);
    }
    const std::vector<bool> awaited = peel(peers_);
    const std::vector<bool> waiting = peel(waiters);
    const Ranks cycle =
        ranks_where([&](std::int32_t rank) { return awaited[rank] && waiting[rank]; });
    const bool firm =
        std::all_of(cycle.begin(), cycle.end(), [&](std::int32_t rank) { return is_single(rank); });
    return blame(Obstacle::cycle, cycle, firm);
  }

  void blame_absent() {
    const auto is = [&](Obstacle obstacle) {
      return ranks_where([&](std::int32_t rank) { return obstacle_of(rank) == obstacle; });
    };
    const Ranks running = is(Obstacle::elsewhere);
    const Ranks silent = is(Obstacle::silent);
    if (result_.gathering) {
      const Ranks& missing = result_.gathering->missing;
      // A rank in a collective, or in a call for one message from a known rank, needs a stuck rank.
      const auto held = [&](std::int32_t rank) {
        return thread_of(rank).sequence > 0 || (is_single(rank) && !peers_[rank].empty());
      };
      const bool certain = !result_.wildcard && running.empty() && silent.empty() &&
                           std::all_of(missing.begin(), missing.end(), held);
      if (blame(Obstacle::absent, missing, certain)) return;
    }
    if (!blame(Obstacle::silent, silent, false)) blame(Obstacle::elsewhere, running, false);
  }

  const Profile& profile_;
  const std::vector<Position>& positions_;
  double patience_;
  double seen_stuck_at_ = HUGE_VAL;  // the oldest reading of a stuck rank
  std::vector<Need> needs_;          // how surely some stuck rank waits for each
  std::vector<Ranks> peers_;         // whose messages each waits for
  Blockage result_;
};

}  // namespace

Blockage find_blockage(const Profile& profile, const std::vector<Position>& positions,
                       double patience) {
  return WaitFor(profile, positions, patience).analyse();
}

}  // namespace mpitally::analysis
