#pragma once

#include <optional>

#include "collector/network/event_loop.hpp"
#include "collector/root/output.hpp"

namespace mpitally {

// Makes the tables of a small job's file while its ranks are in MPI_Finalize, which is mostly
// sleep. That is most of the work of writing the file, for which the last rank would otherwise
// wait. It makes one table in each turn of the loop, so it never holds up a job that ends sooner.
class ProfileDraft {
 public:
  ProfileDraft(EventLoop& loop, const PageStore& pages, std::filesystem::path output,
               std::function<void()> progress);

  // Writes the whole file in the next turn, but for its name. The pages must not change after this.
  void complete();
  bool is_complete() const { return is_complete_; }

  // As publish_profile. If anything has gone wrong with the draft, it starts afresh.
  Published publish();

 private:
  void step();
  void soon(void (ProfileDraft::*work)());
  void fill();

  EventLoop& loop_;
  const PageStore& pages_;
  std::filesystem::path output_;
  std::function<void()> progress_;
  std::optional<UnpublishedProfile> file_;
  Profile profile_;
  std::vector<const AnyTable*> tables_;  // that are still to be made, the next last
  bool is_complete_ = false;
  Subscription next_step_;
};

}  // namespace mpitally
