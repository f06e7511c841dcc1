#pragma once

#include "collector/network/election.hpp"
#include "collector/node/uplink.hpp"
#include "libcore/local_link/messages.hpp"

namespace mpitally {

// Gets a collector's pages to the job's root: finds that root, or becomes it.
class Delivery {
 public:
  // `on_output` is told the profile's path once it is known.
  Delivery(EventLoop& loop, wire::Digest collector, const PageStore& store, Conclusion conclusion,
           std::function<void(const std::string&)> on_output, Uplink::OnStored on_stored);

  // Each of the collector's ranks, as it connects, and how many it then has.
  void meet(const link::Hello& hello, std::int32_t ranks_here);
  void send(const std::vector<PageKey>& changes);
  // For a collector that is dying, as `Channel::send_last`.
  void send_last(std::string_view frame) noexcept {
    if (uplink_) uplink_->send_last(frame);
  }
  // Ends any waiting for more ranks, since the job is about to end or be killed.
  void hurry();
  // The last pages have been sent. If the job `is_failing`, the rank that waits is released at
  // once, since ranks on other hosts may be waiting for it.
  void finish(bool is_failing);
  // The ranks have all gone to another job step: leaves nothing behind.
  void abandon();

  const JobClock& clock() const { return clock_; }

 private:
  void settle();
  void hold_election();
  double seconds_to_turn() const;
  bool seeks_outside_root() const { return refusals_ == 0 && !lead_->settings.root_file.empty(); }
  void become_root(bool serves);
  void follow(const RootAddress& address);
  void pass_on_finish();

  EventLoop& loop_;
  wire::Digest collector_;
  const PageStore& store_;
  Conclusion conclusion_;
  std::function<void(const std::string&)> on_output_;
  Uplink::OnStored on_stored_;
  wire::Digest run_ = random_id();   // should this collector be the root
  std::optional<link::Hello> lead_;  // of the lowest rank so far
  bool has_all_ranks_ = false;
  bool is_gathering_ = true;
  std::uint64_t refusals_ = 0;  // by roots of other job steps
  bool finishing_ = false;
  bool is_failing_ = false;
  JobClock clock_;
  std::optional<Election> election_;
  std::unique_ptr<Root> root_;
  std::unique_ptr<Uplink> uplink_;
  Subscription gathering_timer_;
};

}  // namespace mpitally
