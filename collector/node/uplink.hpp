#pragma once

#include "collector/link/root_client.hpp"
#include "collector/root/root.hpp"

namespace mpitally {

// Takes a host's pages to a root on another host, or in another process. While the root does not
// answer, they go into a journal of the host's own beside the output, which is merged later.
class Uplink {
 public:
  // `useless` is called, and may destroy the uplink, if the address turns out to be a dead job's or
  // another job step's.
  Uplink(EventLoop& loop, RootAddress root, wire::Digest job, const PageStore& store,
         Conclusion conclusion, std::function<void()> useless);

  const RootAddress& root() const { return client_.root(); }
  void send(const std::vector<PageKey>& changes);
  // The last pages have been sent. A host that `speaks` tells the user if the root has gone.
  void finish(double wait_seconds, bool speaks);

 private:
  void on_stored(const Stored& stored);
  void on_unreachable();
  bool root_lives() const;
  void open_journal();
  void conclude_without_root();

  EventLoop& loop_;
  const PageStore& store_;
  Conclusion conclusion_;
  std::function<void()> useless_;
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
