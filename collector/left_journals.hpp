// The journals of a job that is running or was killed.
#pragma once

#include <filesystem>
#include <vector>

#include "collector/journal/journal.hpp"
#include "collector/store/profile.hpp"

namespace mpitally {

struct LeftJournals {
  Profile profile;
  std::filesystem::path output;
  std::vector<std::filesystem::path> journals;  // those that were read whole
  std::vector<std::string> faults;
  wire::Digest run;
  wire::Digest job;
};

// `path` is a job's output, or any of its journals.
LeftJournals read_left_journals(const std::filesystem::path& path);

struct Recovery {
  std::filesystem::path profile;
  bool was_needed = false;
  std::vector<std::string> faults;  // if there are any, the journals are kept
};

// Makes the HDF5 file from the journals and then removes all else that the job left. It may be
// repeated, or interrupted at any point. Throws if the job is still running.
Recovery recover_profile(const std::filesystem::path& path);

}  // namespace mpitally
