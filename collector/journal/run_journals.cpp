#include "collector/journal/run_journals.hpp"

#include "collector/journal/sections.hpp"

namespace mpitally {
namespace {

bool change_files(JournalReader& reader,
                  const std::function<void(const std::vector<Page>&)>& take) try {
  reader.read(take);
  return reader.follow_compaction();
} catch (const std::runtime_error&) {
  return false;  // the journal was removed, or NFS no longer has the old file
}

}  // namespace

void RunJournals::read(const std::vector<std::filesystem::path>& journals, const PageStore& store,
                       const std::function<void(const std::vector<Page>&)>& take) {
  for (auto reader = readers_.begin(); reader != readers_.end();) {
    const bool goes_on = reader->second.is_current() || change_files(reader->second, take);
    reader = goes_on ? std::next(reader) : readers_.erase(reader);
  }
  faults_.clear();
  for (const std::filesystem::path& path : journals) {
    for (int attempts_left = 3; attempts_left-- > 0;) {
      try {
        read_one(path, store, take);
        break;
      } catch (const std::runtime_error& error) {
        // On NFS, a file that its writer has compacted is gone even for those who have it open.
        const auto* failure = dynamic_cast<const std::system_error*>(&error);
        const bool is_stale = failure != nullptr && failure->code().value() == ESTALE;
        if (is_stale) readers_.erase(path);
        if (is_stale && attempts_left > 0) continue;
        faults_[path] = error.what();
        break;
      }
    }
  }
}

void RunJournals::read_one(const std::filesystem::path& path, const PageStore& store,
                           const std::function<void(const std::vector<Page>&)>& take) {
  JournalReader& reader = readers_.try_emplace(path, path).first->second;
  const JournalHeader& header = reader.header();
  if (run_.bits == 0) run_ = header.run;
  const auto job = store.get<pages::Job>(shared_by_ranks);
  if (header.run != run_ || (job && header.job.bits != 0 && header.job != job->key)) {
    readers_.erase(path);
    return;
  }
  reader.read(take, offers_shelves_ ? &store : nullptr);
  if (reader.damaged()) faults_[path] = "part of " + path.string() + " is damaged and was skipped";
}

std::vector<std::filesystem::path> RunJournals::paths() const {
  std::vector<std::filesystem::path> paths;
  paths.reserve(readers_.size());
  for (const auto& entry : readers_) paths.push_back(entry.first);
  return paths;
}

std::vector<std::string> RunJournals::faults() const {
  std::vector<std::string> sentences;
  sentences.reserve(faults_.size());
  for (const auto& entry : faults_) sentences.push_back(entry.second);
  return sentences;
}

}  // namespace mpitally
