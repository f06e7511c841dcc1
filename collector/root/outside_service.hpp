#pragma once

#include "collector/network/election.hpp"
#include "collector/root/root.hpp"
#include "libcore/events/counter_set.hpp"
#include "libcore/local_link/local_socket.hpp"

namespace mpitally {

// The root that `mpitally run` starts outside the job step. That command talks to it as a rank
// does: hello, and done when the launcher has returned. It stops the loop when its work is done.
class OutsideService {
 public:
  OutsideService(EventLoop& loop, FileDescriptor command);

  // Tells the command why this collector is about to end.
  void fail(const char* cause, bool may_allocate) noexcept;

 private:
  void read_command();
  void start(const link::Hello& hello);
  void serve(const link::Hello& hello);
  void release(const std::vector<std::string>& lines);
  void close_if_ended();
  void stand_down();

  EventLoop& loop_;
  FileDescriptor command_;
  std::optional<Election> election_;
  std::optional<Root> root_;
  std::unique_ptr<events::CounterSet> first_event_;
  std::optional<bool> was_command_killed_;  // known once it is done with us
  bool expects_a_host_ = false;
  Subscription readable_;
};

}  // namespace mpitally
