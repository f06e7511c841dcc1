#include "collector/journal/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cstring>

#include "collector/journal/files.hpp"
#include "collector/journal/shelving.hpp"
#include "libcore/system/host_name.hpp"

namespace mpitally {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view journal_suffix = ".journal";

FileDescriptor open_to_read(const fs::path& path) {
  return FileDescriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

bool has_signature(int file) {
  std::string start;
  read_at(file, 0, journal_signature.size(), start);
  return start == journal_signature;
}

// Only one host can mount these, so their locks tell the whole truth.
bool is_on_local_disk(int file) {
  // ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
  constexpr std::uint32_t local_types[] = {0xef53,     0x58465342, 0x9123683e, 0x2fc12fc1,
                                           0xf2f52010, 0x01021994, 0x794c7630};
  struct statfs system {};
  return ::fstatfs(file, &system) == 0 &&
         std::count(std::begin(local_types), std::end(local_types),
                    static_cast<std::uint32_t>(system.f_type)) != 0;
}

std::string writer_of(const fs::path& journal) {
  try {
    return JournalReader(journal).header().host;
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

fs::path root_journal_path(const fs::path& output) {
  return fs::path(output) += journal_suffix;
}

fs::path host_journal_path(const fs::path& output, std::string host, wire::Digest collector) {
  std::replace_if(
      host.begin(), host.end(), [](char letter) { return letter == '/' || letter == '.'; }, '_');
  return root_journal_path(output) += fmt::format(".{}-{:08x}", host, collector.bits & 0xffffffff);
}

std::vector<fs::path> journals_of(const fs::path& output) {
  std::vector<fs::path> journals = paths_starting_with(root_journal_path(output));
  std::erase_if(journals, [&](const fs::path& path) {
    return path != root_journal_path(output) && (output_of(path) != output || !is_journal(path));
  });
  return journals;
}

fs::path output_of(const fs::path& journal) {
  fs::path output = journal;
  if (output.extension() != journal_suffix) output.replace_extension();
  return output.extension() == journal_suffix ? output.replace_extension()
                                              : fs::path(journal) += ".h5";
}

bool is_journal(const fs::path& path) {
  const FileDescriptor file = open_to_read(path);
  return file && has_signature(file.get());
}

bool is_being_written(const fs::path& journal) {
  const FileDescriptor file = open_to_read(journal);
  if (!file) return false;
  const bool unlocked = ::flock(file.get(), LOCK_SH | LOCK_NB) == 0;
  if (!unlocked && errno == EWOULDBLOCK) return true;
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) return false;
  // Compaction has just put another file in its place.
  if (status.st_nlink == 0) return fs::exists(journal);
  if (unlocked && (is_on_local_disk(file.get()) || writer_of(journal) == host_name())) return false;
  // Locks may not work here, or not between hosts. A live collector writes every second.
  constexpr double longest_silence = 30;
  return std::difftime(std::time(nullptr), status.st_mtime) < longest_silence;
}

JournalReader::JournalReader(const fs::path& path)
    : path_(path), file_(std::make_shared<FileDescriptor>(open_to_read(path))) {
  if (!*file_) throw_system_error("cannot read", path);
  position_ = journal_signature.size();
  const auto header =
      has_signature(file_->get()) ? next_frame().frame.as<JournalHeader>() : std::nullopt;
  if (!header) throw std::runtime_error(path.string() + " is not a journal, or has lost its start");
  if (header->version > journal_version) {
    throw std::runtime_error(fmt::format("{} has format version {}, which needs a later mpitally",
                                         path.string(), header->version));
  }
  header_ = *header;
}

FrameScan JournalReader::next_frame() {
  buffer_.clear();
  const auto read_more = [&](std::size_t size) {
    if (!read_at(file_->get(), position_ + static_cast<off_t>(buffer_.size()), size, buffer_))
      throw_system_error("cannot read", path_);
  };
  read_more(frame_prefix_bytes);
  FrameScan scan = scan_frame(buffer_);
  if (scan.result == FrameScan::Result::unfinished && buffer_.size() == frame_prefix_bytes) {
    std::uint32_t size = 0;
    std::memcpy(&size, buffer_.data(), sizeof size);
    read_more(size);
    scan = scan_frame(buffer_);
  }
  position_ += static_cast<off_t>(scan.bytes);
  return scan;
}

void JournalReader::read(const std::function<void(const std::vector<Page>&)>& take,
                         const PageStore* shelved) {
  using Result = FrameScan::Result;
  // Up to its present end only, or a busy writer could keep us reading for ever.
  const off_t end = ::lseek(file_->get(), 0, SEEK_END);
  if (end < 0) throw_system_error("cannot read", path_);
  std::optional<std::vector<Page>> pages;
  while (position_ < end) {
    const FrameScan scan = next_frame();
    if (scan.result == Result::unfinished) break;
    pages = unpack_pages(scan.frame, std::move(pages).value_or(std::vector<Page>()));
    if (pages) take(*pages);
    if (pages && shelved != nullptr) {
      Shelving shelving(*shelved);
      shelving.note(buffer_, position_ - static_cast<off_t>(scan.bytes));
      shelving.commit(file_);
    }
    if (const auto handover = scan.frame.as<Handover>()) {
      handover_ = handover;
      after_handover_ = position_;
    }
    damaged_ = damaged_ || scan.result != Result::whole;
    if (scan.result == Result::impossible) break;
  }
  buffer_ = std::string();
}

bool JournalReader::is_current() const {
  struct stat open {};
  struct stat named {};
  return ::fstat(file_->get(), &open) == 0 && ::stat(path_.c_str(), &named) == 0 &&
         open.st_ino == named.st_ino;
}

bool JournalReader::follow_compaction() {
  // The new file has whatever was damaged in the old.
  if (!handover_ || damaged_) return false;
  JournalReader next(path_);
  next.position_ = handover_->offset;
  if (next.next_frame().frame.as<Handover>() != handover_) return false;
  next.position_ += position_ - after_handover_;
  *this = std::move(next);
  return true;
}

}  // namespace mpitally
