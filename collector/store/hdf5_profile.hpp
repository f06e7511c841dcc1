// All of these throw std::runtime_error with the path and the cause, and never lock the file.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "collector/store/profile.hpp"

namespace mpitally {

// Writes a new file, or truncates the one at `path`, and calls `progress` several times a second.
// Tables that are too large to hold can be given in parts, before the rest.
class ProfileWriter {
 public:
  // `blank` may be the bytes of a file in which tables of an empty Profile were drafted. Those that
  // stay empty then take no time.
  explicit ProfileWriter(std::filesystem::path path, std::function<void()> progress = {},
                         std::string_view blank = {});
  ProfileWriter(const ProfileWriter&) = delete;
  ProfileWriter& operator=(const ProfileWriter&) = delete;
  ~ProfileWriter();

  // Writes a built-in table as it stands before the job has ended. Making a dataset takes far
  // longer than filling it, so `finish` has little to do for a small table that keeps its length.
  void draft(const AnyTable& table);
  void end_draft();

  void append(const AnyTable& part);
  // Fills all rows of `part` with what was appended under its name.
  void read_back(AnyTable& part, std::size_t first_row);
  // Adds the tables of which nothing was appended, and closes the file.
  void finish(const Profile& profile);

 private:
  class File;
  void writing(const std::function<void()>& write) const;

  std::filesystem::path path_;
  std::unique_ptr<File> file_;
};

inline void write_hdf5(const Profile& profile, const std::filesystem::path& path) {
  ProfileWriter(path).finish(profile);
}

// Tables are read and checked when first used; the file stays open for as long as the profile
// lives. `when_absent` is given each table that the file lacks.
Profile read_hdf5(const std::filesystem::path& path,
                  const std::function<void(AnyTable&)>& when_absent = {});

}  // namespace mpitally
