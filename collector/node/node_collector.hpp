#pragma once

#include <algorithm>
#include <list>

#include "collector/node/delivery.hpp"
#include "collector/node/glance_pace.hpp"
#include "collector/node/rank_connection.hpp"
#include "collector/node/staleness.hpp"
#include "collector/sensors/host_sensors.hpp"

namespace mpitally {

// The root's work grows with the job, so whole trees go out less often in a large one.
inline std::uint64_t polls_a_snapshot(std::int32_t ranks) {
  return static_cast<std::uint64_t>(std::max(1, ranks / 4096));
}

// Reads the ranks of one job step on this host, or in this container, and stops the loop when its
// work is done.
class NodeCollector {
 public:
  // `listener` is the socket that the first rank bound.
  NodeCollector(EventLoop& loop, FileDescriptor listener);

  // Takes and stores an extra reading of every rank.
  void prepare_for_kill();
  // A sentence for the profile's notes, unless it is empty.
  void remark(const std::string& text);
  // Prepares what the root is to be told, for a cause that will leave no way to allocate.
  void foresee_failure(const char* cause);
  // Tells the ranks why this collector is about to end, and the root too if it `may_allocate` or
  // the cause was foreseen.
  void fail(const char* cause, bool may_allocate) noexcept;

 private:
  void accept_ranks();
  std::unique_ptr<RankMonitor> admit(link::Hello hello, std::vector<FileDescriptor> descriptors,
                                     pid_t pid);
  bool make_room_for(const link::Hello& hello);
  void start(const link::Hello& hello);
  void on_joined(RankConnection& rank);
  void on_ended(const RankMonitor& monitor, RankConnection& rank, const RankEnd& how);
  void on_withdrawal(std::int32_t rank);
  void await_latecomers();
  void on_aborting(RankConnection& rank);
  void on_finalising();
  void expect_kill();
  void poll();
  void glance();
  void plan_window();
  void for_each_monitor(const std::function<void(RankMonitor&)>& action);
  void beat(std::optional<double> snapshot_begun = {});
  // `snapshot_begun` is given if all ranks have been read in full since then.
  void deliver(std::optional<double> snapshot_begun = {});
  void send_changes();
  void finish();
  void conclude();
  void release_waiting(const std::vector<std::string>& lines);
  void tell_progress();
  std::ptrdiff_t live_ranks() const;
  std::vector<sensors::Process> live_processes() const;

  EventLoop& loop_;
  FileDescriptor listener_;
  PageMaker pages_;
  HostMerger merger_;
  SymbolWorker symbols_{loop_, pages_, [this] { send_changes(); }};
  Staleness staleness_;
  pages::Host host_;
  wire::Digest host_id_;
  sensors::HostSensors sensors_{loop_, pages_, host_id_, [this] { return live_processes(); }};
  Delivery delivery_;
  RankConnection::Handlers handlers_;
  std::list<RankConnection> connections_;
  struct Seat {
    FileDescriptor claim;  // the socket that keeps a rank's children from taking its number
    bool uses_mpi = false;
  };
  std::map<std::int32_t, Seat> seats_;  // by rank
  link::Launch launch_;                 // of the first rank to come
  std::string output_;
  std::map<std::string, std::string, std::less<>> failure_frames_;  // by cause
  double wait_seconds_ = 0;
  double planned_snapshot_seconds_ = 0;
  std::uint64_t polls_ = 0;
  std::uint64_t polls_a_snapshot_ = 1;
  double told_progress_at_ = 0;
  double expected_kill_at_ = 0;
  std::size_t finalising_ranks_ = 0;
  bool mpi_has_started_ = false;
  bool is_failing_ = false;
  Subscription acceptable_;
  Subscription poll_timer_;
  Subscription glance_timer_;
  GlancePace glance_pace_;
  std::optional<WindowGrid> grid_;
  std::uint64_t started_ns_ = read_nanoseconds(CLOCK_MONOTONIC);
  Subscription window_timer_;
  Subscription trace_timer_;
  Subscription beat_timer_;
  Subscription idle_timer_;
  Subscription sensors_read_;
  Subscription previewed_;
  Subscription last_names_;
};

}  // namespace mpitally
