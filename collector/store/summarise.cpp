#include "collector/store/summarise.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "collector/store/counts.hpp"
#include "collector/store/spread_accumulator.hpp"

namespace mpitally {
namespace {

// Each tally is given its rows in rank order, and settles a rank when the next one begins.
class RegionTally {
 public:
  void add(const RegionRow& row, std::int32_t host_id) {
    if (threads_ > 0 && row.rank != longest_.rank) settle_rank();
    host_id_ = host_id;
    if (threads_ == 0 || row.seconds > longest_.seconds) longest_ = row;
    ++threads_;
    open_ = open_ || row.open;
    add_count(summary_.calls, row.calls);
    summary_.main_thread_only = summary_.main_thread_only && row.thread == 0;
  }

  RegionSummaryRow finish(std::int32_t region_id) {
    if (threads_ > 0) settle_rank();
    summary_.region_id = region_id;
    summary_.seconds = seconds_.spread();
    summary_.self_seconds = self_.spread();
    summary_.mpi_seconds = mpi_.spread();
    summary_.useful_seconds = useful_.spread();
    for (const auto& host : useful_by_host_) {
      summary_.host_useful_seconds =
          std::fmax(summary_.host_useful_seconds, host.second.spread().mean);
    }
    return summary_;
  }

 private:
  void settle_rank() {
    ++summary_.ranks;
    summary_.threads = std::max(summary_.threads, std::exchange(threads_, 0));
    summary_.open_ranks += std::exchange(open_, false) ? 1 : 0;
    seconds_.add(longest_.rank, longest_.seconds);
    self_.add(longest_.rank, longest_.self_seconds);
    mpi_.add(longest_.rank, longest_.mpi_seconds);
    const double useful = std::max(longest_.seconds - longest_.mpi_seconds, 0.0);
    useful_.add(longest_.rank, useful);
    useful_by_host_[host_id_].add(longest_.rank, useful);
  }

  RegionSummaryRow summary_;
  SpreadAccumulator seconds_, self_, mpi_, useful_;
  std::unordered_map<std::int32_t, SpreadAccumulator> useful_by_host_;
  RegionRow longest_;  // this and the next three are of the current rank
  std::int32_t host_id_ = -1;
  std::int32_t threads_ = 0;
  bool open_ = false;
};

class CallTally {
 public:
  void add(const MpiRow& row) {
    if (row.rank != rank_) {
      settle_rank();
      rank_ = row.rank;
    }
    rank_seconds_ += row.seconds;
    add_count(totals_.calls, row.calls);
    add_count(totals_.bytes_sent, row.bytes_sent);
    add_count(totals_.bytes_received, row.bytes_received);
    add_count(totals_.failed_polls, row.failed_polls);
    totals_.failed_poll_seconds += row.failed_poll_seconds;
  }

  CallTotals finish() {
    settle_rank();
    totals_.seconds = seconds_.spread();
    return totals_;
  }

 private:
  void settle_rank() {
    if (rank_ < 0) return;
    ++totals_.ranks;
    seconds_.add(rank_, std::exchange(rank_seconds_, 0));
  }

  CallTotals totals_;
  SpreadAccumulator seconds_;
  std::int32_t rank_ = -1;
  double rank_seconds_ = 0;
};

// A sum's coverage is that of its rows, weighted by their time. A row in which the event was not
// counted adds nothing to the sum, and so lowers the coverage.
EventValues sum_region_events(const Table<RegionRow>& regions, std::size_t paths) {
  constexpr double least_weight = 1e-12;  // so that rows of no duration count too
  const EventValues& values = regions.events();
  EventValues sums;
  sums.columns = values.columns;
  for (std::size_t path = 0; path < paths; ++path) sums.add_row();
  std::vector<double> weights(paths);
  std::vector<double> covered(sums.values.size());
  for (std::size_t row = 0; row < regions.size(); ++row) {
    const auto path = static_cast<std::size_t>(regions[row].region_id);
    const double weight = std::fmax(regions[row].seconds, least_weight);
    weights[path] += weight;
    for (std::size_t event = 0; event < sums.columns; ++event) {
      const double value = values.value_at(row, event);
      if (std::isnan(value)) continue;
      const std::size_t cell = path * sums.columns + event;
      sums.values[cell] = std::isnan(sums.values[cell]) ? value : sums.values[cell] + value;
      covered[cell] += weight * values.coverage_at(row, event);
    }
  }
  for (std::size_t cell = 0; cell < covered.size(); ++cell) {
    if (covered[cell] > 0) {
      sums.coverage[cell] = static_cast<float>(covered[cell] / weights[cell / sums.columns]);
    }
  }
  return sums;
}

void summarise_regions(Profile& profile) {
  std::vector<RegionTally> tallies(profile.paths.size());
  for (const RegionRow& row : profile.regions) {
    const bool listed = static_cast<std::size_t>(row.rank) < profile.ranks.size();
    tallies.at(row.region_id).add(row, listed ? profile.ranks[row.rank].host_id : -1);
  }
  auto& summary = profile.region_summary.edit();
  summary.rows.clear();
  for (RegionTally& tally : tallies) {
    summary.rows.push_back(tally.finish(static_cast<std::int32_t>(summary.rows.size())));
  }
  summary.events = sum_region_events(profile.regions, tallies.size());
}

void summarise_functions(Profile& profile) {
  std::map<std::string, std::pair<CallKind, CallTally>> functions;
  std::vector<CallTally*> tally_of_site;
  for (const SiteRow& site : profile.sites) {
    auto& function = functions[site.function];
    function.first = site.kind;
    tally_of_site.push_back(&function.second);
  }
  for (const MpiRow& row : profile.mpi) tally_of_site.at(row.site_id)->add(row);
  auto& rows = profile.mpi_summary.edit().rows;
  rows.clear();
  for (auto& [name, function] : functions) {
    const CallTotals totals = function.second.finish();
    if (totals.ranks > 0) rows.push_back({name, function.first, totals});
  }
}

void summarise_sites(Profile& profile) {
  const auto sites = static_cast<std::int64_t>(profile.sites.size());
  std::unordered_map<std::int64_t, CallTally> tallies;
  for (const MpiRow& row : profile.mpi) tallies[(row.region_id + 1) * sites + row.site_id].add(row);
  std::vector<std::int64_t> keys;
  keys.reserve(tallies.size());
  for (const auto& entry : tallies) keys.push_back(entry.first);
  std::sort(keys.begin(), keys.end());
  auto& rows = profile.site_summary.edit().rows;
  rows.clear();
  for (const std::int64_t key : keys) {
    rows.push_back({static_cast<std::int32_t>(key / sites - 1),
                    static_cast<std::int32_t>(key % sites), tallies[key].finish()});
  }
}

}  // namespace

void summarise(Profile& profile) {
  summarise_regions(profile);
  summarise_functions(profile);
  summarise_sites(profile);
  summarise_waiting(profile);
  summarise_slow_ranks(profile);
  summarise_timeline(profile);
  summarise_samples(profile);
}

}  // namespace mpitally
