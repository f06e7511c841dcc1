#pragma once

#include <algorithm>
#include <list>

#include "collector/node/delivery.hpp"
#include "collector/node/rank_connection.hpp"
#include "collector/symbols/symbolizer.hpp"

namespace mpitally {

// The root's work grows with the job, so whole trees go out less often in a large one.
inline std::uint64_t polls_a_snapshot(std::int32_t ranks) {
  return static_cast<std::uint64_t>(std::max(1, ranks / 4096));
}

// Reads the ranks of one job step on this host, and stops the loop when its work is done.
class NodeCollector {
 public:
  // `listener` is the socket that the first rank bound.
  NodeCollector(EventLoop& loop, FileDescriptor listener);

  // An extra reading of every rank, for when the job is about to be killed.
  void snapshot();

 private:
  void accept_ranks();
  std::unique_ptr<RankMonitor> admit(link::Hello hello, std::vector<FileDescriptor> descriptors,
                                     pid_t pid);
  void start(const link::Hello& hello);
  void on_joined(RankConnection& rank);
  void on_ended(const RankMonitor& monitor, RankConnection& rank, const RankEnd& how);
  void expect_kill();
  void poll();
  void beat();
  void deliver();
  void finish();
  void release_waiting(const std::vector<std::string>& lines);
  void tell_progress();
  std::ptrdiff_t live_ranks() const;

  EventLoop& loop_;
  FileDescriptor listener_;
  PageMaker pages_;
  Symbolizer symbols_;
  HostSampling sampling_{loop_, symbols_};
  pages::Host host_;
  wire::Digest host_id_;
  Delivery delivery_;
  RankConnection::Handlers handlers_;
  std::list<RankConnection> connections_;
  // By rank, the sockets that keep a rank's children from taking its number.
  std::map<std::int32_t, FileDescriptor> claims_;
  std::string output_;
  double wait_seconds_ = 0;
  std::uint64_t polls_ = 0;
  std::uint64_t polls_a_snapshot_ = 1;
  double told_progress_at_ = 0;
  double expected_kill_at_ = 0;
  bool mpi_has_started_ = false;
  bool is_failing_ = false;
  Subscription acceptable_;
  Subscription poll_timer_;
  Subscription beat_timer_;
  Subscription idle_timer_;
};

}  // namespace mpitally
