#pragma once

#include <array>

#include "collector/sensors/sensor_threads.hpp"
#include "libcore/local_link/messages.hpp"

namespace mpitally::sensors {

// Decides when each of a host's sensors is read, and turns the results into pages.
class HostSensors {
 public:
  using ListRanks = std::function<std::vector<Process>()>;

  HostSensors(EventLoop& loop, PageMaker& pages, wire::Digest collector, ListRanks list_ranks);

  // The first rank starts the sensors, with its settings.
  void add_rank(const link::Hello& hello, pid_t pid);
  void end_rank(pid_t pid) { relatives_.end_rank(pid); }
  // Reads all sensors now, and calls back when they have answered or a moment has passed.
  [[nodiscard]] Subscription read_all(EventLoop::Callback done);
  // The same, for the last time.
  [[nodiscard]] Subscription finish(EventLoop::Callback done);

 private:
  struct Sensor {
    bool exists = true;
    bool is_of_gpus = false;
    bool is_wanted = false;  // by `read_all`, which a reading that began earlier does not satisfy
    std::optional<double> asked_at;  // while its result is awaited
    double read_at = 0;
    double debt_seconds = 0;  // CPU time that the budget has yet to make up for
    std::vector<sent::SensorRow> totals;
    std::vector<sent::SensorTimelineRow> latest;
  };

  void beat();
  void share_out_budget();
  double longest_rest(const Sensor& sensor) const;
  void ask(bool is_urgent, const std::function<bool(const Sensor&)>& is_due);
  void ask_wanted();
  void take(std::vector<SensorThreads::Result> results);
  void put_totals();
  void put_moment();
  bool hangs(const Sensor& sensor) const;

  EventLoop& loop_;
  PageMaker& pages_;
  wire::Digest collector_;
  ListRanks list_ranks_;
  JobRelatives relatives_;
  SensorThreads threads_;
  std::array<Sensor, std::size(sensor_kinds)> sensors_;
  std::vector<std::vector<sent::SensorTimelineRow>> moments_;
  std::size_t most_moments_ = 0;
  double storing_seconds_ = 0;  // the loop's CPU time since the last beat, which the budget covers
  double started_at_ = 0;
  std::uint64_t beats_ = 0;
  std::uint64_t waits_ = 0;
  std::uint64_t stride_ = 1;  // beats from one moment to the next
  bool wants_moment_ = true;  // the results that come next belong to the last of `moments_`
  bool is_on_ = false;
  EventLoop::Callback on_all_read_;
  Subscription timer_;
  Subscription deadline_;
};

}  // namespace mpitally::sensors
