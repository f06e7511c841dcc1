#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <optional>

#include "collector/journal/files.hpp"
#include "collector/journal/journal.hpp"

namespace mpitally {

// Keeps a journal of a PageStore, at most about three times the store's size. It holds a lock on
// the file, by which others know that the job lives. After a failure, such as a full disk, the file
// is left as it was and brought up to date when that becomes possible. It waits for the disk on
// another thread, and the file may grow beyond that size meanwhile.
class JournalWriter {
 public:
  // Null if a file has the name. Throws if it cannot be made.
  static std::unique_ptr<JournalWriter> create(const std::filesystem::path& path,
                                               const JournalHeader& header, const PageStore& store);

  ~JournalWriter();

  // Adds frames whose pages are already in the store. Never throws. Compacting a large job's
  // journal takes many seconds, during which it calls `progress`.
  void append(std::string_view frames, const std::function<void()>& progress = {});

  // For the last pages of a job: compacting now would only delay the profile, so the journal may
  // grow by two more snapshots first.
  void expect_end() { growth_ = 5; }

  // Whether all of the store is in the file.
  bool is_up_to_date() const { return file_.is_whole; }

  // Returns once what the other thread has begun is done.
  void await_disk();

  const std::filesystem::path& path() const { return path_; }

 private:
  using Steady = std::chrono::steady_clock;

  struct File {
    std::shared_ptr<const FileDescriptor> descriptor;  // shared with the thread that syncs it
    std::size_t size = 0;
    bool is_whole = false;
  };

  JournalWriter(std::filesystem::path path, JournalHeader header, const PageStore& store);
  File write_store(TemporaryFile& fresh, const std::function<void()>& progress = {}) const;
  void write_frames(std::string_view frames);
  void rewrite(const std::function<void()>& progress);

  std::filesystem::path path_;
  JournalHeader header_;
  const PageStore& store_;
  File file_;
  // While `synced_` is pending, either may have the name, so both get every frame.
  File successor_;
  std::optional<TemporaryFile> successors_name_;
  std::future<bool> synced_;
  std::size_t growth_ = 3;
  Steady::time_point next_sync_;
  Steady::time_point next_rewrite_;
};

}  // namespace mpitally
