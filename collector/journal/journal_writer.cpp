#include "collector/journal/journal_writer.hpp"

#include <sys/file.h>

#include <thread>

#include "collector/journal/shelving.hpp"
#include "libcore/clock/clock.hpp"

namespace mpitally {
namespace {

// Unlike that of std::async, the result can be dropped without waiting.
std::future<bool> in_background(std::function<bool()> work) {
  const auto task = std::make_shared<std::packaged_task<bool()>>(std::move(work));
  std::future<bool> result = task->get_future();
  try {
    std::thread([task] { (*task)(); }).detach();
  } catch (const std::system_error&) {
    (*task)();  // the job's limits leave no room for a thread
  }
  return result;
}

}  // namespace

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
  TemporaryFile fresh(path);
  writer->file_ = writer->write_store(fresh);
  return rename_if_free(fresh.path(), path) ? std::move(writer) : nullptr;
}

JournalWriter::~JournalWriter() {
  if (!file_.is_whole && successor_.is_whole) await_disk();
  // The other thread may keep them open for longer.
  for (const File* file : {&file_, &successor_}) {
    if (file->descriptor) ::flock(file->descriptor->get(), LOCK_UN);
  }
}

// A new file is whole and locked before it has the name, so a reader sees the old or the new.
JournalWriter::File JournalWriter::write_store(TemporaryFile& fresh,
                                               const std::function<void()>& progress) const {
  File file{std::make_shared<FileDescriptor>(std::move(fresh.descriptor())), 0, true};
  ::flock(file.descriptor->get(), LOCK_EX | LOCK_NB);
  const auto write = [&](const std::string& bytes) {
    write_all(file.descriptor->get(), bytes, path_);
    file.size += bytes.size();
  };
  write(std::string(journal_signature) + make_frame(header_));
  Shelving shelving(store_);
  pack_store(store_, [&](const std::string& frame) {
    shelving.note(frame, static_cast<off_t>(file.size));
    write(frame);
    if (progress) progress();
  });
  shelving.commit(file.descriptor);
  return file;
}

void JournalWriter::write_frames(std::string_view frames) {
  for (File* file : {&file_, &successor_}) {
    try {
      if (file->is_whole) write_all(file->descriptor->get(), frames, path_);
      file->size += frames.size();
    } catch (const std::exception&) {
      file->is_whole = false;
    }
  }
}

// Whoever removes the journal removes the temporary name first, so this cannot bring it back.
void JournalWriter::rewrite(const std::function<void()>& progress) {
  successor_ = write_store(successors_name_.emplace(path_), progress);
  if (file_.is_whole)
    write_frames(make_frame(Handover{unix_time(), static_cast<std::int64_t>(successor_.size)}));
  if (!successor_.is_whole) throw std::runtime_error("cannot compact " + path_.string());
  synced_ =
      in_background([file = successor_.descriptor, from = successors_name_->path(), to = path_] {
        return (::fdatasync(file->get()) == 0 || errno == EINVAL) &&
               ::rename(from.c_str(), to.c_str()) == 0;
      });
}

void JournalWriter::await_disk() {
  const bool has_succeeded = synced_.valid() && synced_.get();
  if (!successors_name_) return;
  if (has_succeeded) {
    file_ = successor_;
  } else {
    next_rewrite_ = Steady::now() + std::chrono::milliseconds(500);
  }
  successor_ = {};
  successors_name_.reset();
}

void JournalWriter::append(std::string_view frames, const std::function<void()>& progress) {
  if (synced_.valid() && synced_.wait_for(Steady::duration::zero()) == std::future_status::ready)
    await_disk();
  write_frames(frames);
  if (const File& newest = successor_.is_whole ? successor_ : file_; newest.is_whole) {
    Shelving shelving(store_);
    shelving.note(frames, static_cast<off_t>(newest.size - frames.size()));
    shelving.commit(newest.descriptor);
  }
  if (synced_.valid()) return;

  constexpr std::size_t slack_bytes = 64 << 10;
  const auto now = Steady::now();
  if ((!file_.is_whole || file_.size > growth_ * store_.bytes() + slack_bytes) &&
      now >= next_rewrite_) {
    try {
      rewrite(progress);
    } catch (const std::exception&) {
      await_disk();
      next_rewrite_ = now + std::chrono::milliseconds(500) + 10 * (Steady::now() - now);
    }
  } else if (now >= next_sync_) {
    // For readers on other hosts, and against the loss of this one.
    synced_ = in_background([file = file_.descriptor] { return ::fdatasync(file->get()) == 0; });
    next_sync_ = now + std::chrono::milliseconds(900);
  }
}

}  // namespace mpitally
