#pragma once

#include "collector/network/event_loop.hpp"
#include "collector/node/rank_monitor.hpp"
#include "libcore/local_link/local_socket.hpp"

namespace mpitally {

// The collector's line to one process: its messages, and its end, however that comes.
class RankConnection {
 public:
  struct Handlers {
    // Gives the rank's monitor, or null to turn the process away.
    std::function<std::unique_ptr<RankMonitor>(link::Hello, std::vector<FileDescriptor>, pid_t)>
        hello;
    // It has introduced itself, and is now monitored.
    std::function<void(RankConnection&)> joined;
    // It has called MPI_Abort, and waits until it is sent `Progress`.
    std::function<void(RankConnection&)> aborting;
    // It has entered MPI_Finalize.
    std::function<void()> finalising;
    // It belongs to another job step after all, and waits until this returns.
    std::function<void(std::int32_t rank)> withdrew;
    // Whether only one rank is left.
    std::function<bool()> is_last;
    // Its last reading has been taken. If it `is_waiting`, it stays until released.
    std::function<void(const RankMonitor&, RankConnection&, const RankEnd&)> ended;
  };

  RankConnection(EventLoop& loop, FileDescriptor socket, pid_t pid, const Handlers& handlers);
  RankConnection(const RankConnection&) = delete;
  RankConnection& operator=(const RankConnection&) = delete;

  // Null before its hello and after its end.
  RankMonitor* monitor() const { return monitor_.get(); }
  pid_t pid() const { return pid_; }
  bool is_waiting() const { return is_waiting_; }
  bool is_stranger() const { return socket_ && !has_joined_; }
  bool is_over() const { return !socket_ && !monitor_; }

  template <class Message>
  void send(const Message& message) {
    if (socket_) link::send(socket_.get(), message);
  }
  void tell_output(const std::string& path);
  void tell_failure(const char* cause) noexcept;
  void release(const std::vector<std::string>& lines);
  // If this is the rank that would tell the user of our failure, the other becomes that.
  void hand_word_to(RankConnection& other);
  // Keeps a wait on the process's behalf, for no longer than the connection lasts.
  void hold(Subscription wait) { wait_ = std::move(wait); }
  // Stops watching the process, which will not wait for us at its exit.
  void dismiss();

 private:
  void read_socket();
  void hear(link::Packet packet);
  void on_death();
  void end(const RankEnd& how);
  void hang_up();

  EventLoop& loop_;
  const Handlers& handlers_;
  pid_t pid_;
  FileDescriptor socket_;
  FileDescriptor process_;  // a pidfd, where the kernel has them
  std::unique_ptr<RankMonitor> monitor_;
  std::string left_watcher_;  // of a rank that has ended without a word
  bool has_joined_ = false;
  bool is_waiting_ = false;
  bool is_spokesman_ = false;
  Subscription readable_;
  Subscription death_;
  Subscription timer_;
  Subscription wait_;
};

}  // namespace mpitally
