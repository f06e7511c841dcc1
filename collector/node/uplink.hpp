#pragma once

#include "collector/network/root_client.hpp"
#include "collector/root/root.hpp"

namespace mpitally {

// Takes a host's pages to a root on another host, or in another process. While the root does not
// answer, they go into a journal of the host's own beside the output, which is merged later.
class Uplink {
 public:
  // The address is of no use. These may destroy the uplink.
  struct Setbacks {
    std::function<void()> found_dead;
    std::function<void()> refused;  // it is another job step's
  };

  // All up to the host's page of that time is in a journal.
  using OnStored = std::function<void(double host_time)>;

  Uplink(EventLoop& loop, RootAddress root, wire::Digest job, wire::Digest collector,
         const PageStore& store, Conclusion conclusion, Setbacks setbacks, OnStored tell_stored,
         JobClock& clock);

  const RootAddress& root() const { return client_.root(); }
  void send(const std::vector<PageKey>& changes);
  void send_last(std::string_view frame) noexcept { client_.send_last(frame); }
  // The last pages have been sent. A host that `speaks` tells the user if the root has gone.
  void finish(double wait_seconds, bool speaks);

 private:
  void on_stored(const Stored& stored);
  void on_unreachable();
  void on_refused();
  void remove_journal();
  bool root_lives() const;
  void open_journal();
  void conclude_without_root();

  EventLoop& loop_;
  const PageStore& store_;
  Conclusion conclusion_;
  Setbacks setbacks_;
  OnStored on_stored_;
  wire::Digest collector_;
  JournalHeader header_;
  RootClient client_;
  std::unique_ptr<JournalWriter> journal_;
  double stored_until_;  // the time, since 1970, of the latest pages that the root has
  bool unreachable_ = false;
  bool finishing_ = false;
  bool speaks_ = false;
  Subscription release_timer_;
  Subscription end_timer_;
};

}  // namespace mpitally
