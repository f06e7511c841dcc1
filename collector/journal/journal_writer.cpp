#include "collector/journal/journal_writer.hpp"

#include <sys/file.h>

#include "collector/journal/files.hpp"

namespace mpitally {

JournalWriter::JournalWriter(std::filesystem::path path, JournalHeader header,
                             const PageStore& store)
    : path_(std::move(path)),
      header_(std::move(header)),
      store_(store),
      next_sync_(Steady::now() + std::chrono::seconds(1)) {}

std::unique_ptr<JournalWriter> JournalWriter::create(const std::filesystem::path& path,
                                                     const JournalHeader& header,
                                                     const PageStore& store) {
  std::unique_ptr<JournalWriter> writer(new JournalWriter(path, header, store));
  return writer->rewrite(false) ? std::move(writer) : nullptr;
}

// The new file is whole and locked before it has the name, so a reader sees the old or the new.
bool JournalWriter::rewrite(bool replace) {
  TemporaryFile fresh(path_);
  const int file = fresh.descriptor().get();
  ::flock(file, LOCK_EX | LOCK_NB);
  std::size_t size = 0;
  const auto write = [&](const std::string& bytes) {
    write_all(file, bytes, path_);
    size += bytes.size();
  };
  write(std::string(journal_signature) + make_frame(header_));
  PagePacker packer(write);
  for (const auto& [key, page] : store_.all()) packer.add(key, page.sequence, page.bytes);
  packer.flush();
  if (replace) {
    if (::fdatasync(file) != 0 && errno != EINVAL) throw_system_error("cannot write", path_);
    std::filesystem::rename(fresh.path(), path_);
  } else if (!rename_if_free(fresh.path(), path_)) {
    return false;
  }
  file_ = std::move(fresh.descriptor());
  size_ = size;
  up_to_date_ = true;
  return true;
}

void JournalWriter::append(std::string_view frames) {
  if (up_to_date_) {
    try {
      write_all(file_.get(), frames, path_);
      size_ += frames.size();
    } catch (const std::exception&) {
      up_to_date_ = false;
    }
  }

  constexpr std::size_t slack_bytes = 64 << 10;
  const auto now = Steady::now();
  if ((!up_to_date_ || size_ > growth_ * store_.bytes() + slack_bytes) && now >= next_rewrite_) {
    try {
      rewrite(true);
    } catch (const std::exception&) {
      next_rewrite_ = now + std::chrono::milliseconds(500) + 10 * (Steady::now() - now);
    }
  } else if (now >= next_sync_) {
    // For readers on other hosts, and against the loss of this one; but never most of our time.
    ::fdatasync(file_.get());
    next_sync_ = now + std::chrono::milliseconds(900) + 10 * (Steady::now() - now);
  }
}

}  // namespace mpitally
