#pragma once

#include <list>
#include <set>

#include "collector/network/channel.hpp"
#include "collector/network/job_clock.hpp"
#include "collector/network/protocol.hpp"

namespace mpitally {

// A node collector's end of the link. It keeps dialling the root and never blocks. When the root is
// slow, pages wait only as keys, and go out in their latest version.
class RootClient {
 public:
  struct Handlers {
    std::function<void(const Stored&)> stored;
    std::function<void()> unreachable;  // after each round of attempts that failed
    std::function<void()> refused;      // the root serves another job step
    JobClock* clock = nullptr;          // is kept set by the root's
  };

  // Handlers may destroy the client.
  RootClient(EventLoop& loop, RootAddress root, wire::Digest job, const PageStore& store,
             Handlers handlers);

  void send(const std::vector<PageKey>& changes);
  void send_last(std::string_view frame) noexcept {
    if (channel_) channel_->send_last(frame);
  }

  const RootAddress& root() const { return root_; }
  bool has_ever_connected() const { return has_ever_connected_; }

 private:
  struct Attempt {
    Channel channel;
    std::string address;
    std::optional<Greeting> greeting;  // once the root has challenged us
  };

  void dial();
  void shake_hands(std::list<Attempt>::iterator attempt, const Frame& frame);
  void give_up(std::list<Attempt>::iterator attempt);
  void fail();
  void hear_answer(const Frame& frame);
  void send_waiting();
  void ask_for_clock(int questions);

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
  Subscription next_clock_questions_;
  double clock_pause_seconds_ = 0.25;
  int questions_left_ = 0;
  double pause_seconds_ = 0;
  bool has_ever_connected_ = false;
};

}  // namespace mpitally
