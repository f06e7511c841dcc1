#include "collector/left_journals.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "collector/assembly/assemble.hpp"
#include "collector/journal/files.hpp"
#include "collector/journal/run_journals.hpp"
#include "collector/journal/sections.hpp"
#include "collector/link/address_file.hpp"
#include "collector/root/output.hpp"
#include "collector/store/hdf5_profile.hpp"

namespace mpitally {

namespace fs = std::filesystem;

namespace {

std::vector<fs::path> journals_at(const fs::path& path) {
  if (!is_journal(path)) return journals_of(path);
  std::vector<fs::path> journals = journals_of(output_of(path));
  std::erase(journals, path);
  journals.insert(journals.begin(), path);
  return journals;
}

bool any_being_written(const std::vector<fs::path>& journals) {
  return std::any_of(journals.begin(), journals.end(), is_being_written);
}

bool has_only_a_header(const fs::path& journal) {
  try {
    const std::string header = make_frame(JournalReader(journal).header());
    return fs::file_size(journal) == journal_signature.size() + header.size();
  } catch (const std::runtime_error&) {
    return false;
  }
}

// Whether a file is the profile of this run, with all that the journals know.
bool already_holds(const fs::path& file, const Profile& recovered) {
  try {
    const Profile stored = read_hdf5(file);
    const auto is_held = [&](const RankRow& rank) {
      const RankRow& held = stored.ranks[static_cast<std::size_t>(rank.rank)];
      return rank.state == RankState::missing || held.state == RankState::complete ||
             (held.pid == rank.pid && held.seconds >= rank.seconds);
    };
    return stored.job.id == recovered.job.id && stored.job.ranks == recovered.job.ranks &&
           std::abs(stored.job.started - recovered.job.started) < 3600 &&
           std::all_of(recovered.ranks.begin(), recovered.ranks.end(), is_held);
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace

LeftJournals read_left_journals(const fs::path& path) {
  const std::vector<fs::path> journals = journals_at(path);
  const bool live = any_being_written(journals);
  PageStore store;
  RunJournals run;
  run.read(journals, store, [&](const std::vector<Page>& pages) {
    for (const Page& page : pages) store.merge(page);
  });
  const std::vector<std::string> faults = run.faults();
  if (run.paths().empty() && !faults.empty()) throw std::runtime_error(faults.front());

  LeftJournals left{.output = is_journal(path) ? output_of(path) : path};
  try {
    left.profile = assemble(store);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(path.string() + ": " +
                             (live ? "no rank has reported yet" : error.what()));
  }
  left.profile.job.live = live && !left.profile.job.complete;
  for (const std::string& fault : faults)
    left.profile.notes.edit().rows.push_back({"damage", fault + '.'});
  left.faults = faults;
  left.run = run.run();
  left.job = store.get<pages::Job>(shared_by_ranks).value_or(pages::Job{}).key;
  if (faults.empty()) left.journals = run.paths();
  return left;
}

Recovery recover_profile(const fs::path& path) {
  // The collectors of a job that has just died may still be writing its file.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  while (any_being_written(journals_at(path))) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(path.string() +
                               " belongs to a job that is still running, or ended "
                               "only seconds ago; 'mpitally report' reads it as it is");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  const std::vector<fs::path> journals = journals_at(path);
  if (journals.empty()) {
    TemporaryFile::remove_leftovers(root_journal_path(path));
    read_hdf5(path);
    return {path};
  }
  if (std::all_of(journals.begin(), journals.end(), has_only_a_header)) {
    remove_address({outside_address_place(output_of(journals[0]))},
                   JournalReader(journals[0]).header().run);
    remove_journals(journals);
    throw std::runtime_error(path.string() +
                             ": no rank had reported; the empty journal is removed");
  }

  const LeftJournals left = read_left_journals(path);
  Recovery recovery{left.output, !already_holds(left.output, left.profile), left.faults};
  TemporaryFile::remove_leftovers(left.output);
  if (recovery.was_needed) recovery.profile = publish_profile(left.profile, left.output);
  remove_address(address_places(left.job, left.profile.job.working_folder), left.run);
  remove_address({outside_address_place(left.output)}, left.run);
  remove_journals(left.journals);
  return recovery;
}

}  // namespace mpitally
