#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <unordered_map>

#include "collector/store/summarise.hpp"

namespace mpitally {
namespace {

using CallKey = std::pair<std::int32_t, std::int32_t>;  // region and site

struct Instance {
  std::int32_t members = 0;
  std::int32_t last_rank = -1;
  double least_seconds = 0;
};

class Instances {
 public:
  explicit Instances(const Profile& profile) : by_communicator_(profile.communicators.size()) {
    for (const CollectiveRow& row : profile.collectives) {
      Instance& instance = of(row);
      if (instance.members++ > 0 && row.seconds >= instance.least_seconds) continue;
      instance.least_seconds = row.seconds;
      instance.last_rank = row.rank;
    }
  }

  Instance& of(const CollectiveRow& row) {
    return by_communicator_.at(row.communicator_id)[row.sequence];
  }

 private:
  std::vector<std::unordered_map<std::int64_t, Instance>> by_communicator_;
};

struct WaitingTally {
  WaitingSummaryRow summary;
  std::map<std::int32_t, double> caused_by;

  void add(const CollectiveRow& row, const Instance& instance) {
    const double waited = row.seconds - instance.least_seconds;
    ++summary.samples;
    summary.seconds += row.seconds;
    summary.waiting_seconds += waited;
    summary.delay_seconds += waited * instance.members / (instance.members - 1);
    if (waited > 0) caused_by[instance.last_rank] += waited;
  }
};

// The least time outside MPI that makes a rank slow in each region; infinite for all but the few
// regions whose imbalance could matter.
std::vector<double> slow_thresholds(const Profile& profile) {
  constexpr std::size_t most_regions = 32;
  constexpr double least_share = 0.02;
  double longest_run = 0;
  for (const RankRow& rank : profile.ranks) longest_run = std::fmax(longest_run, rank.run_seconds);
  std::vector<std::pair<double, std::int32_t>> uneven;
  for (const RegionSummaryRow& region : profile.region_summary) {
    const double imbalance = region.useful_seconds.max - region.useful_seconds.mean;
    if (imbalance > least_share * longest_run) uneven.emplace_back(imbalance, region.region_id);
  }
  std::sort(uneven.rbegin(), uneven.rend());
  uneven.resize(std::min(uneven.size(), most_regions));
  std::vector<double> thresholds(profile.paths.size(), HUGE_VAL);
  for (const auto& [imbalance, id] : uneven) {
    thresholds[id] = profile.region_summary[id].useful_seconds.mean + imbalance / 2;
  }
  return thresholds;
}

}  // namespace

void summarise_waiting(Profile& profile) {
  Instances instances(profile);
  std::map<CallKey, WaitingTally> tallies;
  for (const CollectiveRow& row : profile.collectives) {
    const Instance& instance = instances.of(row);
    const bool whole = instance.members == profile.communicators[row.communicator_id].size;
    if (whole && instance.members > 1) tallies[{row.region_id, row.site_id}].add(row, instance);
  }
  auto& summaries = profile.waiting_summary.edit().rows;
  auto& late = profile.late_ranks.edit().rows;
  summaries.clear();
  late.clear();
  for (auto& [key, tally] : tallies) {
    std::tie(tally.summary.region_id, tally.summary.site_id) = key;
    summaries.push_back(tally.summary);
    for (const auto& [rank, seconds] : tally.caused_by) {
      late.push_back({key.first, key.second, rank, seconds});
    }
  }
}

void summarise_slow_ranks(Profile& profile) {
  const std::vector<double> thresholds = slow_thresholds(profile);
  const EventValues& events = profile.regions.events();
  auto& slow = profile.slow_ranks.edit();
  slow = {};
  slow.events.columns = events.columns;
  std::vector<std::int32_t> latest_rank(thresholds.size(), -1);
  for (std::size_t index = 0; index < profile.regions.size(); ++index) {
    const RegionRow& row = profile.regions[index];
    const double useful = row.seconds - row.mpi_seconds;
    if (!(useful >= thresholds[row.region_id]) || latest_rank[row.region_id] == row.rank) continue;
    latest_rank[row.region_id] = row.rank;
    slow.events.add_row();
    for (std::size_t event = 0; event < events.columns; ++event) {
      slow.events.set(slow.rows.size(), event, events.value_at(index, event),
                      events.coverage_at(index, event));
    }
    slow.rows.push_back({row.region_id, row.rank, useful});
  }
}

}  // namespace mpitally
