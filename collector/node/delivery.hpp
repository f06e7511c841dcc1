#pragma once

#include "collector/node/uplink.hpp"
#include "libcore/link/messages.hpp"

namespace mpitally {

// Gets a host's pages to the job's root: finds that root, or becomes it.
class Delivery {
 public:
  // `on_output` is told the profile's path once it is known.
  Delivery(EventLoop& loop, const PageStore& store, Conclusion conclusion,
           std::function<void(const std::string&)> on_output);

  // Each of the host's ranks, as it connects.
  void meet(const link::Hello& hello);
  void send(const std::vector<PageKey>& changes);
  // The last pages have been sent. If the job `is_failing`, the rank that waits is released at
  // once, since ranks on other hosts may be waiting for it.
  void finish(bool is_failing);

 private:
  void settle();
  bool is_turn_to_claim() const;
  void become_root(std::optional<AddressClaim> claim);
  void follow(RootAddress address, const AddressPlaces& places);
  void pass_on_finish();

  EventLoop& loop_;
  const PageStore& store_;
  Conclusion conclusion_;
  std::function<void(const std::string&)> on_output_;
  std::optional<link::Hello> lead_;  // of the lowest rank so far
  double searching_since_ = 0;
  bool outside_root_failed_ = false;
  bool finishing_ = false;
  bool is_failing_ = false;
  std::unique_ptr<Root> root_;
  std::unique_ptr<Uplink> uplink_;
  Subscription retry_;
};

}  // namespace mpitally
