#include "spool/gathering.hpp"

#include <pwd.h>

#include <algorithm>
#include <chrono>
#include <ctime>

namespace mpitally::spool {
namespace {

class UserNames {
 public:
  // Its number, if it has no name.
  const std::string& of(uid_t user) {
    const auto [entry, is_new] = names_.try_emplace(user);
    if (!is_new) return entry->second;
    const passwd* account = ::getpwuid(user);
    return entry->second = account != nullptr ? account->pw_name : std::to_string(user);
  }

 private:
  std::map<uid_t, std::string> names_;
};

}  // namespace

GatheredJobs gather_jobs(const std::vector<std::string>& paths, const JobFilters& filters,
                         const ReadingRules& rules, ReadingCache& cache,
                         const ReadingProgress& progress) {
  using namespace std::chrono_literals;
  SearchResult found = search_for_profiles(paths);
  GatheredJobs gathered{.skipped = std::move(found.skipped)};
  UserNames users;
  const auto tomorrow = static_cast<double>(std::time(nullptr) + 86400);
  const auto add = [&](const FoundProfile& profile, ProfileReading reading) {
    analysis::jobs::JobRecord& job = reading.job;
    if (!reading.failure.empty()) {
      gathered.skipped.push_back({profile.path, std::move(reading.failure)});
    } else if (job.started > tomorrow) {
      gathered.skipped.push_back({profile.path, "its job starts in the future"});
    } else if (filters.dates.accepts(job.started) && filters.programs.accepts(job.program)) {
      job.file = profile.path;
      job.user = users.of(profile.owner);
      gathered.records.push_back(std::move(job));
    } else {
      ++gathered.filtered;
    }
  };

  ProfileBatch unread;
  for (const FoundProfile& profile : found.profiles) {
    if (!filters.users.accepts(users.of(profile.owner)) &&
        !filters.users.accepts(std::to_string(profile.owner))) {
      ++gathered.filtered;
    } else if (auto reading = cache.find(profile)) {
      ++gathered.cached;
      add(profile, std::move(*reading));
    } else {
      unread.push_back(&profile);
    }
  }
  if (!unread.empty()) progress(0, unread.size());
  auto saved_at = std::chrono::steady_clock::now();
  read_in_workers(unread, rules, [&](const FoundProfile& profile, ProfileReading reading) {
    progress(++gathered.read, unread.size());
    cache.keep(profile, reading);
    add(profile, std::move(reading));
    // So that a run that is interrupted was not in vain.
    if (std::chrono::steady_clock::now() - saved_at < 30s) return;
    cache.save();
    saved_at = std::chrono::steady_clock::now();
  });
  cache.save();
  std::ranges::sort(gathered.records, {}, &analysis::jobs::JobRecord::file);
  std::ranges::sort(gathered.skipped, {}, &analysis::jobs::SkippedFile::file);
  return gathered;
}

}  // namespace mpitally::spool
