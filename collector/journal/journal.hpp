// A journal is a signature, a header frame, and frames of pages. The root keeps PROFILE.journal; a
// node collector that cannot reach it keeps PROFILE.journal.HOST-ID.
#pragma once

#include <filesystem>
#include <vector>

#include "collector/journal/frame.hpp"
#include "libcore/system/file_descriptor.hpp"

namespace mpitally {

inline constexpr std::string_view journal_signature = "mpitally journal\n";
inline constexpr std::uint32_t journal_version = 2;

struct JournalHeader {
  static constexpr FrameType type = FrameType::header;
  std::uint32_t version = journal_version;
  wire::Digest run;  // chosen by the root, and shared by the journals of its hosts
  wire::Digest job;  // in a host's journal, the key of its job step
  std::string host;  // of the writer

  static void fields(auto& self, auto& visit) {
    visit(self.version, self.run, self.job, self.host);
  }
};

// A compaction writes this into the old file and the new. What comes before it says the same in
// both, and what follows is equal byte for byte.
struct Handover {
  static constexpr FrameType type = FrameType::handover;
  double time = 0;          // since 1970, which tells it from any other
  std::int64_t offset = 0;  // of this frame in the new file

  friend bool operator==(const Handover&, const Handover&) = default;
  static void fields(auto& self, auto& visit) { visit(self.time, self.offset); }
};

std::filesystem::path root_journal_path(const std::filesystem::path& output);
std::filesystem::path host_journal_path(const std::filesystem::path& output, std::string host,
                                        wire::Digest collector);

// The journals that exist beside an output, the root's first.
std::vector<std::filesystem::path> journals_of(const std::filesystem::path& output);

// The output whose journal this is.
std::filesystem::path output_of(const std::filesystem::path& journal);

bool is_journal(const std::filesystem::path& path);

// Whether a collector is still writing it.
bool is_being_written(const std::filesystem::path& journal);

// Reads a journal that may be growing, cut short or damaged.
class JournalReader {
 public:
  // Throws if the file cannot be read or is no journal of a version that we know.
  explicit JournalReader(const std::filesystem::path& path);

  const JournalHeader& header() const { return header_; }

  // Passes on the pages of each frame that has become whole since the last call. Those that `take`
  // puts into `shelved` may be shelved in this journal.
  void read(const std::function<void(const std::vector<Page>&)>& take,
            const PageStore* shelved = nullptr);

  // Whether anything but an unfinished last frame had to be skipped.
  bool damaged() const { return damaged_; }

  // False once its writer has compacted or removed it.
  bool is_current() const;

  // Once it has read a compacted journal to its end, this goes on in the new file, past all that it
  // has read. False if that must be read from its start. Throws as the constructor does.
  bool follow_compaction();

 private:
  FrameScan next_frame();

  std::filesystem::path path_;
  std::shared_ptr<const FileDescriptor> file_;
  JournalHeader header_;
  off_t position_ = 0;
  std::optional<Handover> handover_;
  off_t after_handover_ = 0;
  std::string buffer_;
  bool damaged_ = false;
};

}  // namespace mpitally
