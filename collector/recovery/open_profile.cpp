#include "collector/recovery/open_profile.hpp"

#include "analysis/summaries/summarise.hpp"

namespace mpitally {

Profile open_profile(const std::filesystem::path& path) {
  return ProfileFollower(path).read();
}

Profile ProfileFollower::read() {
  if (is_journal(path_)) return read_journals();
  std::error_code error;
  if (!std::filesystem::exists(path_, error) && !journals_of(path_).empty()) {
    try {
      Profile profile = read_journals();
      // If the job has ended meanwhile, some of its journals may have gone before we read them.
      if (!std::filesystem::exists(path_, error)) return profile;
    } catch (const std::runtime_error&) {
      if (!std::filesystem::exists(path_, error)) throw;
    }
  }
  journals_.reset();
  return read_summarised(path_);
}

Profile ProfileFollower::read_journals() {
  if (journals_ && journals_->catch_up()) return journals_->profile();
  journals_.emplace(path_, most_in_full_);
  // That took seconds, in which the job went on.
  if (journals_->is_outline() && journals_->is_live()) journals_->catch_up();
  return journals_->profile();
}

}  // namespace mpitally
