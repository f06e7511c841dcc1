#include "collector/recovery/left_journals.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "collector/assembly/assemble.hpp"
#include "collector/journal/collector_pages.hpp"
#include "collector/journal/files.hpp"
#include "collector/journal/table_pages.hpp"
#include "collector/network/address_file.hpp"
#include "collector/root/output.hpp"
#include "collector/store/hdf5_profile.hpp"
#include "collector/tracing/ring_pages.hpp"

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

// A kill can end the first write after the header, at the end of a page of memory. Any other
// journal without a readable frame is damaged, and is kept.
bool is_empty_journal(const fs::path& journal) {
  constexpr std::uintmax_t page_bytes = 4096;
  try {
    JournalReader reader(journal);
    const std::uintmax_t size = fs::file_size(journal);
    if (size == journal_signature.size() + make_frame(reader.header()).size()) return true;
    if (size % page_bytes != 0 || size > 16 * page_bytes) return false;
    bool has_pages = false;
    reader.read([&](const std::vector<Page>&) { has_pages = true; });
    return !has_pages && !reader.damaged();
  } catch (const std::runtime_error&) {
    return false;
  }
}

// A root that was killed may have left its address, named for its job step or for its run.
void remove_addresses(wire::Digest run, wire::Digest job, const fs::path& output,
                      const fs::path& working_folder) {
  for (const fs::path& folder : {fs::path(home_folder()), working_folder, output.parent_path()}) {
    for (const std::string& name :
         {address_file_name(run), address_file_name(job), address_file_name(job, 1)})
      remove_address(folder / name, run);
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

LeftJournals::LeftJournals(fs::path path, std::int32_t most_in_full)
    : path_(std::move(path)), most_in_full_(most_in_full) {
  pages_.shelve_from();
  if (!catch_up() && !run_.faults().empty()) throw std::runtime_error(run_.faults().front());
}

bool LeftJournals::catch_up() {
  const std::vector<fs::path> journals = journals_at(path_);
  is_live_ = any_being_written(journals);
  if (!is_live_) run_.offer_shelves();
  run_.read(journals, pages_, [this](const std::vector<Page>& pages) {
    std::optional<PageStore::Map::iterator> last;
    for (const Page& page : pages) take(page, last);
  });
  for (const std::string& fault : run_.faults()) {
    const std::string remark = wire::encode(pages::Remark{fault + '.', "damage"});
    pages_.merge({{shared_by_ranks, Section::remark, hash_text(0, remark) | 1}, 0, remark});
  }
  return !run_.paths().empty();
}

void LeftJournals::take(const Page& page, std::optional<PageStore::Map::iterator>& last) {
  if (is_outline() && !is_in_outline(page)) return;
  if (!pages_.merge(page, last)) return;
  if (page.key.section == Section::job)
    ranks_ = wire::decode<pages::Job>(page.bytes).value_or(pages::Job{}).ranks;
  if (page.key.section != Section::declaration) return;
  const auto declared = parse_declaration(
      wire::decode<pages::Declaration>(page.bytes).value_or(pages::Declaration{}).text);
  const std::set<std::string_view> outline = {"ranks", "threads", "members", "thread_stacks"};
  if (declared && outline.contains(declared->name)) outline_tables_.insert(page.key.index);
}

bool LeftJournals::is_in_outline(const Page& page) const {
  if (page.key.section == Section::ring_part)
    return page.key.index >> 32 == pages::RingPart::last_calls;
  if (page.key.section != Section::rows) return page.key.section != Section::message_sizes;
  return outline_tables_.contains(
      wire::decode<wire::Digest>(page.bytes).value_or(wire::Digest{}).bits);
}

fs::path LeftJournals::output() const {
  return is_journal(path_) ? output_of(path_) : path_;
}

Profile LeftJournals::profile() const {
  try {
    Profile made = assemble(pages_);
    made.job.live = is_live_ && !made.job.complete;
    return made;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(path_.string() + ": " +
                             (is_live_ ? "no rank has reported yet" : error.what()));
  }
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
  if (std::all_of(journals.begin(), journals.end(), is_empty_journal)) {
    remove_addresses(JournalReader(journals[0]).header().run, {}, output_of(journals[0]), ".");
    remove_journals(journals);
    throw std::runtime_error(path.string() +
                             ": no rank had reported; the empty journal is removed");
  }

  const Profile profile = LeftJournals(path, 0).profile();
  const LeftJournals left(path);
  const fs::path output = left.output();
  const auto job = left.pages().get<pages::Job>(shared_by_ranks);
  Recovery recovery{output, !already_holds(output, profile), left.journals().faults()};
  TemporaryFile::remove_leftovers(output);
  if (recovery.was_needed) recovery.profile = publish_profile(left.pages(), output).file;
  remove_addresses(left.journals().run(), job.value_or(pages::Job{}).key, output,
                   profile.job.working_folder);
  if (recovery.faults.empty()) remove_journals(left.journals().paths());
  return recovery;
}

}  // namespace mpitally
