#include "collector/open_profile.hpp"

#include "collector/left_journals.hpp"
#include "collector/store/hdf5_profile.hpp"

namespace mpitally {

Profile open_profile(const std::filesystem::path& path) {
  if (is_journal(path)) return read_left_journals(path).profile;
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !journals_of(path).empty()) {
    try {
      LeftJournals left = read_left_journals(path);
      // If the job has ended meanwhile, some of its journals may have gone before we read them.
      if (!std::filesystem::exists(path, error)) return std::move(left.profile);
    } catch (const std::runtime_error&) {
      if (!std::filesystem::exists(path, error)) throw;
    }
  }
  return read_hdf5(path);
}

}  // namespace mpitally
