#pragma once

#include <chrono>
#include <memory>

#include "collector/journal/journal.hpp"

namespace mpitally {

// Keeps a journal of a PageStore, at most about three times the store's size. It holds a lock on
// the file, by which others know that the job lives. After a failure, such as a full disk, the file
// is left as it was and brought up to date when that becomes possible.
class JournalWriter {
 public:
  // Null if a file has the name. Throws if it cannot be made.
  static std::unique_ptr<JournalWriter> create(const std::filesystem::path& path,
                                               const JournalHeader& header, const PageStore& store);

  // Adds frames whose pages are already in the store. Never throws.
  void append(std::string_view frames);

  // For the last pages of a job: compacting now would only delay the profile, so the journal may
  // grow by two more snapshots first.
  void expect_end() { growth_ = 5; }

  // Whether all of the store is in the file.
  bool is_up_to_date() const { return up_to_date_; }

  const std::filesystem::path& path() const { return path_; }

 private:
  using Steady = std::chrono::steady_clock;

  JournalWriter(std::filesystem::path path, JournalHeader header, const PageStore& store);
  bool rewrite(bool replace);

  std::filesystem::path path_;
  JournalHeader header_;
  const PageStore& store_;
  FileDescriptor file_;
  std::size_t size_ = 0;
  std::size_t growth_ = 3;
  bool up_to_date_ = true;
  Steady::time_point next_sync_;
  Steady::time_point next_rewrite_;
};

}  // namespace mpitally
