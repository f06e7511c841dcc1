// The name of a job's profile: choosing it, holding it while the job runs, and filling it.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "collector/journal/files.hpp"
#include "collector/journal/journal_writer.hpp"
#include "collector/root/blank_profile.hpp"
#include "collector/store/hdf5_profile.hpp"
#include "libcore/settings/settings.hpp"

namespace mpitally {

// The absolute path that the settings ask for, or else PROGRAM.JOB.h5.
std::filesystem::path wanted_output(const Settings& settings, const std::string& working_folder,
                                    const std::string& program, const std::string& job);

// Takes the name by starting its journal. What an earlier job left under it is moved aside; if a
// running job has it, a number is added. Throws if nothing can be written there.
std::unique_ptr<JournalWriter> claim_output(const std::filesystem::path& wanted,
                                            const JournalHeader& header, const PageStore& store);

struct Published {
  std::filesystem::path file;
  Profile profile;  // without its large tables
};

// The HDF5 file, under a temporary name until it is whole.
class UnpublishedProfile {
 public:
  UnpublishedProfile(std::filesystem::path output, std::function<void()> progress);

  ProfileWriter& writer() { return writer_; }
  // Fills and syncs the file. A profile that lacks ranks keeps its `pages`, by which it can be
  // joined with one that has them.
  void fill(const PageStore& pages);
  // Fills it unless that has been done, and gives it the name `output`, unless a file has that
  // name; then it adds a number.
  Published publish(const PageStore& pages);

 private:
  std::filesystem::path output_;
  std::function<void()> progress_;
  TemporaryFile file_{output_};
  ProfileWriter writer_{file_.path(), progress_, blank_profile};
  std::optional<Profile> filled_;
};

inline Published publish_profile(const PageStore& pages, const std::filesystem::path& output,
                                 const std::function<void()>& progress = {}) {
  return UnpublishedProfile(output, progress).publish(pages);
}

// Removes the root's journal last, so that while any is left, that one is.
void remove_journals(const std::vector<std::filesystem::path>& journals);

}  // namespace mpitally
