#pragma once

#include "collector/root/root.hpp"
#include "libcore/link/local_socket.hpp"

namespace mpitally {

// The root that `mpitally run` starts outside the job step. That command talks to it as a rank
// does: hello, and done when the launcher has returned. It stops the loop when its work is done.
class OutsideService {
 public:
  OutsideService(EventLoop& loop, FileDescriptor command);

 private:
  void read_command();
  void start(const link::Hello& hello);
  void release(std::vector<std::string> lines);

  EventLoop& loop_;
  FileDescriptor command_;
  std::optional<Root> root_;
  Subscription readable_;
};

}  // namespace mpitally
