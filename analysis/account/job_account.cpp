#include "analysis/account/job_account.hpp"

#include "analysis/account/mean_account.hpp"

namespace mpitally::analysis {
namespace {

template <class Row, class Key>
std::map<Key, TimeAccount::Parts> gather_parts(const Table<Row>& table, Key (*key_of)(const Row&)) {
  std::map<Key, TimeAccount::Parts> all;
  for (const Row& row : table) {
    const auto activity = parse_activity(row.activity);
    if (!activity || !(row.seconds >= 0) || std::isinf(row.seconds)) continue;
    const auto [parts, is_new] = all.try_emplace(key_of(row));
    if (is_new) parts->second.fill(not_measured);
    parts->second[slot(*activity)] = row.seconds;
  }
  return all;
}

TimeAccount account_of_ranks(const Profile& profile) {
  double mpi_io = 0;
  for (const MpiSummaryRow& row : profile.mpi_summary)
    mpi_io += row.kind == CallKind::io ? row.totals.seconds.mean * row.totals.ranks : 0;
  MeanAccount ranks;
  double counted_ranks = 0;
  for (const RankRow& rank : profile.ranks) {
    ranks.add(TimeAccount::of(rank).add_stopped(rank.suspended_seconds));
    counted_ranks += rank.run_seconds >= 0 ? 1 : 0;
  }
  TimeAccount account = ranks.mean();
  if (!account.measures(Activity::io)) account.take_io(not_measured, mpi_io / counted_ranks);
  return account;
}

}  // namespace

std::map<std::int32_t, TimeAccount> region_accounts(const Profile& profile) {
  std::map<std::int32_t, TimeAccount> accounts;
  for (const auto& [id, parts] : gather_parts(
           profile.time_summary, +[](const TimeSummaryRow& row) { return row.region_id; }))
    accounts.emplace(id, TimeAccount::of(parts));
  return accounts;
}

std::optional<TimeAccount> job_account(const Profile& profile) {
  const auto stored = region_accounts(profile);
  TimeAccount account = stored.contains(-1) ? stored.at(-1) : account_of_ranks(profile);
  for (const TimeSummaryRow& row : profile.time_summary) {
    account.estimates_openmp |= row.estimated && row.activity == activity_name(Activity::openmp);
    account.estimates_gpu |= row.estimated && row.activity == activity_name(Activity::gpu);
  }
  if (!(account.length() > 0) || !account.measures(Activity::compute)) return std::nullopt;
  return account;
}

std::vector<IntervalAccount> accounts_over_time(const Profile& profile) {
  std::vector<IntervalAccount> accounts;
  for (const auto& [span, parts] : gather_parts(
           profile.interval_time, +[](const IntervalTimeRow& row) {
             return std::pair(std::fmax(row.start, 0.0), std::fmax(row.end, 0.0));
           }))
    accounts.push_back({span.first, span.second, TimeAccount::of(parts)});
  return accounts;
}

OuterTime outer_time(const Profile& profile) {
  OuterTime outer;
  std::int32_t ranks = 0;
  for (const RankRow& rank : profile.ranks) {
    ranks += rank.state != RankState::missing ? 1 : 0;
    outer.before_init = std::fmax(outer.before_init, rank.before_init_seconds);
    outer.after_finalize = std::fmax(outer.after_finalize, rank.after_finalize_seconds);
  }
  for (const MpiSummaryRow& row : profile.mpi_summary) {
    const double least = row.totals.seconds.min;
    if (row.kind == CallKind::init) outer.in_init = std::fmax(outer.in_init, least);
    // Until all ranks have come, the time in MPI_Finalize is waiting for those that still run.
    if (row.kind == CallKind::finalize && row.totals.ranks >= ranks)
      outer.in_finalize = std::fmax(outer.in_finalize, least);
  }
  return outer;
}

double elapsed_seconds(const Profile& profile) {
  double first = 0;
  for (const RankRow& rank : profile.ranks)
    first = std::fmin(first, rank.started_at - rank.launch_seconds);
  return profile.job.seconds - first;
}

}  // namespace mpitally::analysis
