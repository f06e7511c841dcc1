#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/account/mean_account.hpp"
#include "analysis/summaries/spread_accumulator.hpp"
#include "analysis/summaries/summarise.hpp"
#include "collector/store/counts.hpp"

namespace mpitally {
namespace {

constexpr std::size_t most_intervals = 16;

double blend(double from, double to, double share) {
  return std::lerp(from, to, share);
}

TimeAccount::Parts blend(TimeAccount::Parts from, const TimeAccount::Parts& to, double share) {
  for (std::size_t at = 0; at < from.size(); ++at) from[at] += share * (to[at] - from[at]);
  return from;
}

// A total that is known at some times, and taken to grow evenly between them.
template <class Value = double>
class Curve {
 public:
  void add(double time, const Value& value) { points_.emplace_back(time, value); }

  Value at(double time) const {
    const auto after = std::partition_point(
        points_.begin(), points_.end(), [time](const auto& point) { return point.first <= time; });
    if (after == points_.begin()) return after->second;
    const auto before = after - 1;
    if (after == points_.end()) return before->second;
    return blend(before->second, after->second,
                 (time - before->first) / (after->first - before->first));
  }

 private:
  std::vector<std::pair<double, Value>> points_;
};

// A rank's time from MPI_Init to MPI_Finalize, and the readings within it.
struct Run {
  const RankRow* rank;
  double start;
  double end;
  std::span<const TimelineRow> readings;
  Curve<> running;  // which stands still while the rank is suspended

  double seconds_in(const IntervalRow& interval) const {
    return std::max(running.at(interval.end) - running.at(interval.start), 0.0);
  }

  void trace_running() {
    running.add(start, 0);
    if (rank->suspended_seconds > 0) {
      for (const TimelineRow& row : readings) running.add(row.time, row.run_seconds);
    }
    running.add(end, rank->run_seconds);
  }

  std::vector<double> useful_in(const std::vector<IntervalRow>& intervals) const {
    Curve useful;
    useful.add(start, 0);
    for (const TimelineRow& row : readings) useful.add(row.time, TimeAccount::of(row).useful());
    useful.add(end, TimeAccount::of(*rank).useful());
    std::vector<double> seconds;
    seconds.reserve(intervals.size());
    for (const IntervalRow& interval : intervals) {
      seconds.push_back(std::clamp(useful.at(interval.end) - useful.at(interval.start), 0.0,
                                   seconds_in(interval)));
    }
    return seconds;
  }
};

std::vector<Run> find_runs(const Profile& profile, JobPart part) {
  std::vector<Run> runs;
  auto next = profile.timeline.begin();
  const auto end = profile.timeline.end();
  for (const RankRow& rank : part) {
    const double start = rank.started_at + std::fmax(rank.startup_seconds, 0.0);
    const double stop = start + rank.run_seconds + std::fmax(rank.suspended_seconds, 0.0);
    if (!(stop > start) || std::isnan(rank.run_mpi_seconds)) continue;
    while (next != end &&
           (next->rank < rank.rank || (next->rank == rank.rank && next->time <= start)))
      ++next;
    const auto first = next;
    while (next != end && next->rank == rank.rank && next->time < stop) ++next;
    runs.push_back({&rank, start, stop, {first, next}, {}});
    runs.back().trace_running();
  }
  return runs;
}

// The start of the last stretch of the run that holds nearly all of the rank's excess.
double slow_since(std::vector<double> useful, const std::vector<IntervalRow>& intervals) {
  std::vector<double> excess = std::move(useful);
  double total = 0;
  for (std::size_t index = 0; index < excess.size(); ++index) {
    total += excess[index] -= std::fmax(intervals[index].useful_seconds.mean, 0.0);
  }
  double later = 0;
  for (std::size_t index = excess.size(); total > 0 && index-- > 0;) {
    if ((later += excess[index]) >= 0.97 * total) return intervals[index].start;
  }
  return not_measured;
}

// Programs allocate as they start, so only growth in each of the last four fifths is steady.
double steady_growth(const Run& run) {
  constexpr int parts = 5;
  Curve resident;
  std::size_t known = 0;
  for (const TimelineRow& row : run.readings) {
    if (row.resident_bytes < 0) continue;
    resident.add(row.time, static_cast<double>(row.resident_bytes));
    ++known;
  }
  if (known <= parts) return not_measured;
  const double step = (run.readings.back().time - run.start) / parts;
  const auto after = [&](int part) { return resident.at(run.start + part * step); };
  const double mean_growth = (after(parts) - after(1)) / (parts - 1);
  for (int part = 1; part < parts; ++part) {
    if (after(part + 1) - after(part) <= std::max(mean_growth / 3, 0.0)) return 0;
  }
  return mean_growth / step;
}

double io_blocked_seconds(const Run& run) {
  constexpr double least_bytes_a_second = 1e6;
  double blocked = not_measured;
  for (std::size_t index = 1; index < run.readings.size(); ++index) {
    const TimelineRow& from = run.readings[index - 1];
    const TimelineRow& to = run.readings[index];
    const double seconds =
        run.rank->suspended_seconds > 0 ? to.run_seconds - from.run_seconds : to.time - from.time;
    const double off_cpu = seconds - (to.cpu_seconds - from.cpu_seconds);
    const double bytes = count_or_nan(to.read_bytes) - count_or_nan(from.read_bytes) +
                         count_or_nan(to.written_bytes) - count_or_nan(from.written_bytes);
    if (std::isnan(bytes) || std::isnan(off_cpu)) continue;
    const double useful = TimeAccount(seconds, to.run_mpi_seconds - from.run_mpi_seconds).useful();
    blocked = std::fmax(blocked, 0.0);
    if (bytes >= least_bytes_a_second * seconds) blocked += std::min(off_cpu, useful);
  }
  return blocked < 0 ? 0 : blocked;
}

// Between two readings, each activity is taken to go on evenly.
void add_accounts(const Run& run, const Table<IntervalRow>& intervals,
                  std::vector<MeanAccount>& means) {
  const TimeAccount whole = TimeAccount::of(*run.rank).add_stopped(run.rank->suspended_seconds);
  Curve<TimeAccount::Parts> curve;
  const auto add = [&](double time, const TimeAccount& account) {
    TimeAccount::Parts parts{};
    for (const Activity activity : activities)
      parts[slot(activity)] = account.in(activity) > 0 ? account.in(activity) : 0;
    curve.add(time, parts);
  };
  add(run.start, {0, 0});
  for (const TimelineRow& row : run.readings) {
    const double stopped =
        run.rank->suspended_seconds > 0 ? row.time - run.start - row.run_seconds : 0;
    add(row.time, TimeAccount::of(row).add_stopped(stopped));
  }
  add(run.end, whole);
  for (std::size_t index = 0; index < intervals.size(); ++index) {
    const TimeAccount::Parts from = curve.at(intervals[index].start);
    const TimeAccount::Parts to = curve.at(intervals[index].end);
    const auto growth = [&](Activity activity) {
      return whole.measures(activity) ? to[slot(activity)] - from[slot(activity)] : not_measured;
    };
    double length = 0;
    for (const Activity activity : activities)
      length += whole.measures(activity) ? growth(activity) : 0;
    if (!(length > 0)) continue;
    // A later reading may revise an estimate downwards, which `take` does not let go below 0.
    TimeAccount account(length, growth(Activity::mpi), growth(Activity::paused));
    for (const Activity activity : activities) {
      if (is_probed(activity) || is_from_the_kernel(activity))
        account.take(activity, growth(activity));
    }
    means[index].add(account);
  }
}

class IntervalTimeSummariser : public Summariser {
  void add(const Profile& profile, JobPart /*part*/) override {
    has_accounts_ = has_accounts_ || profile.time.row_count() > 0;
  }

  void add_again(Profile& profile, JobPart part) override {
    if (!has_accounts_) return;
    means_.resize(profile.intervals.size());
    for (const Run& run : find_runs(profile, part)) add_accounts(run, profile.intervals, means_);
  }

  void finish(Profile& profile) override {
    auto& rows = profile.interval_time.edit().rows;
    rows.clear();
    for (std::size_t index = 0; index < means_.size(); ++index) {
      const TimeAccount account = means_[index].mean();
      const IntervalRow& interval = profile.intervals[index];
      for (const Activity activity : activities) {
        if (account.length() > 0 && account.measures(activity)) {
          rows.push_back({interval.start, interval.end, std::string(activity_name(activity)),
                          account.in(activity)});
        }
      }
    }
  }

  bool has_accounts_ = false;
  std::vector<MeanAccount> means_;
};

class TimelineSummariser : public Summariser {
  void add(const Profile& profile, JobPart part) override {
    for (const Run& run : find_runs(profile, part)) {
      readings_ = std::clamp(run.readings.size(), readings_, most_intervals);
      start_ = std::min(start_, run.start);
      end_ = std::max(end_, run.end);
    }
  }

  // Intervals are no finer than the readings, and there are none if those cannot tell two parts of
  // the run apart.
  void settle(Profile& profile) override {
    auto& intervals = profile.intervals.edit().rows;
    intervals.assign(readings_ < 2 ? 0 : readings_, {});
    for (std::size_t index = 0; index < intervals.size(); ++index) {
      intervals[index].start = std::lerp(start_, end_, static_cast<double>(index) / readings_);
      intervals[index].end = std::lerp(start_, end_, static_cast<double>(index + 1) / readings_);
    }
    job_.resize(intervals.size());
    by_host_.resize((profile.hosts.size() + 1) * intervals.size());
    profile.trends.clear();
  }

  void add_again(Profile& profile, JobPart part) override {
    auto& intervals = profile.intervals.edit().rows;
    for (const Run& run : find_runs(profile, part)) {
      const std::vector<double>& useful = useful_.emplace_back(run.useful_in(intervals));
      for (std::size_t index = 0; index < intervals.size(); ++index) {
        IntervalRow& interval = intervals[index];
        if (run.seconds_in(interval) == 0) continue;
        interval.run_seconds = std::max(interval.run_seconds, run.seconds_in(interval));
        job_[index].add(run.rank->rank, useful[index]);
        by_host_.at((run.rank->host_id + 1) * intervals.size() + index)
            .add(run.rank->rank, useful[index]);
      }
      profile.trends.edit().rows.push_back(
          {run.rank->rank, not_measured, steady_growth(run), io_blocked_seconds(run)});
    }
  }

  void finish(Profile& profile) override {
    auto& intervals = profile.intervals.edit().rows;
    for (std::size_t index = 0; index < by_host_.size(); ++index) {
      double& largest = intervals[index % intervals.size()].host_useful_seconds;
      largest = std::fmax(largest, by_host_[index].spread().mean);
    }
    for (std::size_t index = 0; index < job_.size(); ++index)
      intervals[index].useful_seconds = job_[index].spread();
    for (std::size_t index = 0; TrendRow & trend : profile.trends.edit().rows)
      trend.slow_since = slow_since(std::move(useful_[index++]), intervals);
  }

  std::size_t readings_ = 0;
  double start_ = HUGE_VAL;
  double end_ = 0;
  std::vector<SpreadAccumulator> job_;  // of useful time, by interval
  std::vector<SpreadAccumulator> by_host_;
  std::vector<std::vector<double>> useful_;  // for each row of `trends`
};

}  // namespace

std::unique_ptr<Summariser> interval_time_summariser() {
  return std::make_unique<IntervalTimeSummariser>();
}

std::unique_ptr<Summariser> timeline_summariser() {
  return std::make_unique<TimelineSummariser>();
}

}  // namespace mpitally
