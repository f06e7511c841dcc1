#pragma once

#include <list>
#include <set>

#include "collector/link/channel.hpp"
#include "collector/link/protocol.hpp"

namespace mpitally {

// A node collector's end of the link. It keeps dialling the root and never blocks. When the root is
// slow, pages wait only as keys, and go out in their latest version.
class RootClient {
 public:
  struct Handlers {
    std::function<void(const Stored&)> stored;
    std::function<void()> unreachable;  // after each round of attempts that failed
    std::function<void()> refused;      // the root serves another job step
  };

  // Handlers may destroy the client.
  RootClient(EventLoop& loop, RootAddress root, wire::Digest job, const PageStore& store,
             Handlers handlers);

  void send(const std::vector<PageKey>& changes);

  const RootAddress& root() const { return root_; }
  bool has_ever_connected() const { return has_ever_connected_; }

 private:
  struct Attempt {
    Channel channel;
    Greeting greeting;
  };

  void dial();
  void hear_welcome(std::list<Attempt>::iterator attempt, const Frame& frame);
  void give_up(std::list<Attempt>::iterator attempt);
  void fail();
  void hear_answer(const Frame& frame);
  void send_waiting();

  EventLoop& loop_;
  RootAddress root_;
  wire::Digest job_;
  const PageStore& store_;
  Handlers handlers_;
  std::list<Attempt> attempts_;
  std::unique_ptr<Channel> channel_;
  std::set<PageKey> waiting_;
  Subscription timer_;
  Subscription retry_sending_;
  double pause_seconds_ = 0;
  bool has_ever_connected_ = false;
};

}  // namespace mpitally
