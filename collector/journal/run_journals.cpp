#include "collector/journal/run_journals.hpp"

#include "collector/journal/sections.hpp"

namespace mpitally {

void RunJournals::read(const std::vector<std::filesystem::path>& journals, const PageStore& store,
                       const std::function<void(const std::vector<Page>&)>& take) {
  std::erase_if(readers_, [](const auto& entry) { return !entry.second.is_current(); });
  faults_.clear();
  for (const std::filesystem::path& path : journals) {
    try {
      JournalReader& reader = readers_.try_emplace(path, path).first->second;
      const JournalHeader& header = reader.header();
      if (run_.bits == 0) run_ = header.run;
      const auto job = store.get<pages::Job>(shared_by_ranks);
      if (header.run != run_ || (job && header.job.bits != 0 && header.job != job->key)) {
        readers_.erase(path);
        continue;
      }
      reader.read(take);
      if (reader.damaged())
        faults_[path] = "part of " + path.string() + " is damaged and was skipped";
    } catch (const std::runtime_error& error) {
      faults_[path] = error.what();
    }
  }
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
