#include "collector/sensors/host_sensors.hpp"

#include <algorithm>

#include "libcore/settings/quantity.hpp"

namespace mpitally::sensors {

HostSensors::HostSensors(EventLoop& loop, PageMaker& pages, wire::Digest collector,
                         ListRanks list_ranks)
    : loop_(loop),
      pages_(pages),
      collector_(collector),
      list_ranks_(std::move(list_ranks)),
      threads_(loop, prepare_sensors(), [this](auto results) { take(std::move(results)); }) {}

void HostSensors::add_rank(const link::Hello& hello, pid_t pid) {
  if (!parse_switch(variable("MPITALLY_SENSORS").value_or("")).value_or(true)) return;
  relatives_.add_rank(pid);
  if (std::exchange(is_on_, true)) return;
  for (std::size_t number = 0; number < sensors_.size(); ++number) {
    const auto open = sensor_kinds[number].open;
    Sensor& sensor = sensors_[number];
    sensor.is_of_gpus = open == open_nvml || open == open_amdgpu;
    sensor.exists = !sensor.is_of_gpus || hello.settings.probes.has(Probe::gpu);
  }
  started_at_ = steady_seconds();
  // The more hosts, the fewer moments of each.
  const std::int32_t hosts = hello.launch.ranks / std::max(hello.launch.group_ranks, 1);
  most_moments_ = 2 * static_cast<std::size_t>(std::clamp(4096 / std::max(hosts, 1), 4, 32));
  moments_.emplace_back();
  ask(true, [](const Sensor&) { return true; });
  // Each beat comes shortly before a snapshot, which takes its results along. Energy counters
  // wrap within minutes, so a long interval is cut short.
  const double interval = std::min(hello.settings.interval_seconds, 10.0);
  timer_ = loop_.after(0.8 * interval, [this, interval] {
    timer_ = loop_.every(interval, [this] { beat(); });
    beat();
  });
}

bool HostSensors::hangs(const Sensor& sensor) const {
  constexpr double longest_reading_seconds = 1;
  return sensor.asked_at && steady_seconds() - *sensor.asked_at > longest_reading_seconds;
}

// Cheap sensors are paid off first and so are read at every beat. The costly ones share what is
// left.
void HostSensors::share_out_budget() {
  constexpr double seconds_a_beat = 1e-3;
  std::vector<Sensor*> debtors;
  for (Sensor& sensor : sensors_) debtors.push_back(&sensor);
  std::ranges::sort(debtors, {}, &Sensor::debt_seconds);
  double budget = std::max(seconds_a_beat - std::exchange(storing_seconds_, 0), seconds_a_beat / 4);
  for (std::size_t left = debtors.size(); Sensor * sensor : debtors) {
    const double paid = std::min(sensor->debt_seconds, budget / static_cast<double>(left--));
    sensor->debt_seconds -= paid;
    budget -= paid;
  }
}

// Whatever it costs. Counters may wrap. NVIDIA's driver forgets its samples after some 14 s, and
// who uses a GPU can be seen only while they do.
double HostSensors::longest_rest(const Sensor& sensor) const {
  return sensor.is_of_gpus ? std::min(10.0, sensor.read_at - started_at_) : 120;
}

void HostSensors::beat() {
  wants_moment_ = ++beats_ % stride_ == 0;
  if (wants_moment_ && moments_.size() >= most_moments_) {
    for (std::size_t kept = 1; kept < most_moments_; ++kept) {
      moments_[kept].clear();
      if (2 * kept < most_moments_) moments_[kept].swap(moments_[2 * kept]);
      pages_.put_host_table(collector_, moments_[kept], kept);
    }
    moments_.resize(most_moments_ / 2);
    stride_ *= 2;
  }
  if (wants_moment_) moments_.emplace_back();
  share_out_budget();
  ask(false, [this](const Sensor& sensor) {
    return sensor.debt_seconds <= 0 ||
           (!sensor.totals.empty() && steady_seconds() - sensor.read_at > longest_rest(sensor));
  });
}

void HostSensors::ask(bool is_urgent, const std::function<bool(const Sensor&)>& is_due) {
  std::vector<std::size_t> due;
  for (std::size_t number = 0; number < sensors_.size(); ++number) {
    Sensor& sensor = sensors_[number];
    if (!sensor.exists || sensor.asked_at || !is_due(sensor)) continue;
    sensor.asked_at = steady_seconds();
    sensor.is_wanted = false;
    due.push_back(number);
  }
  if (!due.empty() || !is_urgent) threads_.read(due, {list_ranks_(), is_urgent, relatives_.look()});
}

void HostSensors::take(std::vector<SensorThreads::Result> results) {
  const std::uint64_t began = read_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  for (SensorThreads::Result& result : results) {
    Sensor& sensor = sensors_[result.sensor];
    sensor.exists = result.exists;
    sensor.asked_at.reset();
    sensor.read_at = steady_seconds();
    sensor.debt_seconds += result.cpu_seconds;
    sensor.totals = std::move(result.totals);
    sensor.latest = std::move(result.latest);
    if (result.tables) result.tables(pages_, collector_);
  }
  put_totals();
  if (wants_moment_) put_moment();
  storing_seconds_ += 1e-9 * static_cast<double>(read_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - began);
  if (on_all_read_) ask_wanted();
}

void HostSensors::put_totals() {
  std::vector<sent::SensorRow> rows;
  for (std::size_t number = 0; const Sensor& sensor : sensors_) {
    const std::size_t first = rows.size();
    const char* source = sensor_kinds[number++].name;
    rows.insert(rows.end(), sensor.totals.begin(), sensor.totals.end());
    if (!hangs(sensor)) continue;
    if (sensor.read_at == 0)
      rows.push_back({.device = source, .name = "readings", .source = source});
    for (sent::SensorRow& row : std::span(rows).subspan(first)) {
      row.value = not_measured;
      row.reason = "no answer";
    }
  }
  pages_.put_host_table(collector_, std::move(rows));
}

// A reading that is in two moments has the same time in both, and so is stored once.
void HostSensors::put_moment() {
  moments_.back().clear();
  for (const Sensor& sensor : sensors_)
    moments_.back().insert(moments_.back().end(), sensor.latest.begin(), sensor.latest.end());
  pages_.put_host_table(collector_, moments_.back(), moments_.size() - 1);
}

void HostSensors::ask_wanted() {
  ask(true, [](const Sensor& sensor) { return sensor.is_wanted; });
  const auto is_awaited = [this](const Sensor& each) { return each.asked_at && !hangs(each); };
  if (std::ranges::any_of(sensors_, is_awaited)) return;
  deadline_ = loop_.after(0, [this] {
    if (on_all_read_) std::exchange(on_all_read_, nullptr)();
  });
}

Subscription HostSensors::read_all(EventLoop::Callback done) {
  constexpr double longest_wait_seconds = 0.1;
  if (!is_on_) return loop_.after(0, std::move(done));
  on_all_read_ = std::move(done);
  deadline_ = loop_.after(longest_wait_seconds, [this] {
    const EventLoop::Callback callback = std::exchange(on_all_read_, nullptr);
    threads_.collect();
    if (callback) callback();
  });
  for (Sensor& sensor : sensors_) sensor.is_wanted = true;
  ask_wanted();
  return Subscription([this, wait = ++waits_] {
    if (wait == waits_) on_all_read_ = nullptr;
  });
}

Subscription HostSensors::finish(EventLoop::Callback done) {
  timer_ = {};
  wants_moment_ = true;
  moments_.emplace_back();
  Subscription wait = read_all(std::move(done));
  is_on_ = false;
  return wait;
}

}  // namespace mpitally::sensors
