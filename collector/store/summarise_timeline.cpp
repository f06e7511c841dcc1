#include <algorithm>
#include <cmath>
#include <span>

#include "collector/store/counts.hpp"
#include "collector/store/spread_accumulator.hpp"
#include "collector/store/summarise.hpp"

namespace mpitally {
namespace {

constexpr std::size_t most_intervals = 16;

// A total that is known at some times, and taken to grow evenly between them.
class Curve {
 public:
  void add(double time, double value) { points_.emplace_back(time, value); }

  double at(double time) const {
    const auto after = std::partition_point(
        points_.begin(), points_.end(), [time](const auto& point) { return point.first <= time; });
    if (after == points_.begin()) return after->second;
    const auto before = after - 1;
    if (after == points_.end()) return before->second;
    return std::lerp(before->second, after->second,
                     (time - before->first) / (after->first - before->first));
  }

 private:
  std::vector<std::pair<double, double>> points_;
};

// A rank's time from MPI_Init to MPI_Finalize, and the readings within it.
struct Run {
  const RankRow* rank;
  double start;
  double end;
  std::span<const TimelineRow> readings;

  double seconds_in(const IntervalRow& interval) const {
    return std::max(std::min(end, interval.end) - std::max(start, interval.start), 0.0);
  }

  std::vector<double> useful_in(const std::vector<IntervalRow>& intervals) const {
    Curve useful;
    useful.add(start, 0);
    for (const TimelineRow& row : readings)
      useful.add(row.time, row.run_seconds - row.run_mpi_seconds);
    useful.add(end, rank->run_seconds - rank->run_mpi_seconds);
    std::vector<double> seconds;
    seconds.reserve(intervals.size());
    for (const IntervalRow& interval : intervals) {
      seconds.push_back(std::clamp(useful.at(interval.end) - useful.at(interval.start), 0.0,
                                   seconds_in(interval)));
    }
    return seconds;
  }
};

std::vector<Run> find_runs(const Profile& profile) {
  std::vector<Run> runs;
  auto next = profile.timeline.begin();
  const auto end = profile.timeline.end();
  for (const RankRow& rank : profile.ranks) {
    const double start = rank.started_at + std::fmax(rank.startup_seconds, 0.0);
    const double stop = start + rank.run_seconds;
    if (!(stop > start) || std::isnan(rank.run_mpi_seconds)) continue;
    while (next != end &&
           (next->rank < rank.rank || (next->rank == rank.rank && next->time <= start)))
      ++next;
    const auto first = next;
    while (next != end && next->rank == rank.rank && next->time < stop) ++next;
    runs.push_back({&rank, start, stop, {first, next}});
  }
  return runs;
}

// No finer than the readings, and none if they cannot tell two parts of the run apart.
std::vector<IntervalRow> divide_run(const std::vector<Run>& runs) {
  std::size_t count = 0;
  double start = HUGE_VAL;
  double end = 0;
  for (const Run& run : runs) {
    count = std::clamp(run.readings.size(), count, most_intervals);
    start = std::min(start, run.start);
    end = std::max(end, run.end);
  }
  std::vector<IntervalRow> intervals(count < 2 ? 0 : count);
  for (std::size_t index = 0; index < intervals.size(); ++index) {
    intervals[index].start = std::lerp(start, end, static_cast<double>(index) / count);
    intervals[index].end = std::lerp(start, end, static_cast<double>(index + 1) / count);
  }
  return intervals;
}

void fill_intervals(const std::vector<Run>& runs, std::size_t hosts,
                    std::vector<IntervalRow>& intervals) {
  std::vector<SpreadAccumulator> job(intervals.size());
  std::vector<SpreadAccumulator> by_host((hosts + 1) * intervals.size());
  for (const Run& run : runs) {
    const std::vector<double> useful = run.useful_in(intervals);
    for (std::size_t index = 0; index < intervals.size(); ++index) {
      IntervalRow& interval = intervals[index];
      if (run.seconds_in(interval) == 0) continue;
      interval.run_seconds = std::max(interval.run_seconds, run.seconds_in(interval));
      job[index].add(run.rank->rank, useful[index]);
      by_host.at((run.rank->host_id + 1) * intervals.size() + index)
          .add(run.rank->rank, useful[index]);
    }
  }
  for (std::size_t index = 0; index < by_host.size(); ++index) {
    double& largest = intervals[index % intervals.size()].host_useful_seconds;
    largest = std::fmax(largest, by_host[index].spread().mean);
  }
  for (std::size_t index = 0; index < job.size(); ++index)
    intervals[index].useful_seconds = job[index].spread();
}

// The start of the last stretch of the run that holds nearly all of the rank's excess.
double slow_since(const Run& run, const std::vector<IntervalRow>& intervals) {
  std::vector<double> excess = run.useful_in(intervals);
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
    const double seconds = to.time - from.time;
    const double off_cpu = seconds - (to.cpu_seconds - from.cpu_seconds);
    const double bytes = count_or_nan(to.read_bytes) - count_or_nan(from.read_bytes) +
                         count_or_nan(to.written_bytes) - count_or_nan(from.written_bytes);
    if (std::isnan(bytes) || std::isnan(off_cpu)) continue;
    const double useful = seconds - (to.run_mpi_seconds - from.run_mpi_seconds);
    blocked = std::fmax(blocked, 0.0);
    if (bytes >= least_bytes_a_second * seconds) blocked += std::min(off_cpu, useful);
  }
  return blocked < 0 ? 0 : blocked;
}

}  // namespace

void summarise_timeline(Profile& profile) {
  const std::vector<Run> runs = find_runs(profile);
  auto& intervals = profile.intervals.edit().rows;
  intervals = divide_run(runs);
  fill_intervals(runs, profile.hosts.size(), intervals);
  auto& trends = profile.trends.edit().rows;
  trends.clear();
  for (const Run& run : runs) {
    trends.push_back(
        {run.rank->rank, slow_since(run, intervals), steady_growth(run), io_blocked_seconds(run)});
  }
}

}  // namespace mpitally
