#include "collector/root/output.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "collector/assembly/assemble.hpp"
#include "collector/store/piece.hpp"

namespace mpitally {

namespace fs = std::filesystem;

namespace {

bool is_taken(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

fs::path numbered(const fs::path& wanted, int number) {
  return number == 1 ? wanted : with_label(wanted, std::to_string(number));
}

// Moves a profile, or the journals of one, to the first free name of the form job.old-1.h5.
void move_aside(const fs::path& output, const std::vector<fs::path>& files) {
  if (files.empty()) return;
  fs::path aside;
  for (int number = 1; aside.empty() || is_taken(aside) || is_taken(root_journal_path(aside));
       ++number) {
    aside = with_label(output, "old-" + std::to_string(number));
  }
  for (const fs::path& file : files) {
    const fs::path target = fs::path(aside) += file.string().substr(output.string().size());
    if (!rename_if_free(file, target))
      throw std::runtime_error("cannot move " + file.string() + " aside");
  }
}

// False if the name belongs to a job that is running, or that is starting at this moment.
bool clear_journals(const fs::path& output) {
  const fs::path root_journal = root_journal_path(output);
  const FileDescriptor held(::open(root_journal.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
  std::vector<fs::path> files = journals_of(output);
  if (files.empty()) return true;
  if (std::any_of(files.begin(), files.end(), is_being_written)) return false;
  if (held && ::flock(held.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  if (held && !fs::equivalent("/proc/self/fd/" + std::to_string(held.get()), root_journal))
    return false;
  // The root's journal goes last, since it keeps other jobs from taking the name meanwhile.
  if (is_taken(output)) files.push_back(output);
  std::reverse(files.begin(), files.end());
  move_aside(output, files);
  return true;
}

}  // namespace

fs::path wanted_output(const Settings& settings, const std::string& working_folder,
                       const std::string& program, const std::string& job) {
  const bool given = !settings.output.empty();
  fs::path path = fs::path(working_folder) / (given ? settings.output : settings.output_folder);
  std::error_code error;
  if (given && path.has_filename() && !fs::is_directory(path, error)) return path;
  std::string name = program.substr(0, 100) + '.' + job + ".h5";
  std::replace_if(
      name.begin(), name.end(), [](unsigned char letter) { return letter <= ' ' || letter == '/'; },
      '_');
  return (path / name).lexically_normal();
}

std::unique_ptr<JournalWriter> claim_output(const fs::path& wanted, const JournalHeader& header,
                                            const PageStore& store) {
  std::error_code error;
  fs::create_directories(wanted.parent_path(), error);
  if (error)
    throw std::system_error(error, "cannot make the folder " + wanted.parent_path().string());
  for (int number = 1;; ++number) {
    const fs::path output = numbered(wanted, number);
    // It may be an earlier step's of the job that holds the wanted name.
    if (number > 1 && is_taken(output)) continue;
    if (fs::exists(output, error) && !fs::is_regular_file(output, error)) {
      throw std::runtime_error(output.string() + " is not a regular file");
    }
    if (!clear_journals(output)) continue;
    auto journal = JournalWriter::create(root_journal_path(output), header, store);
    if (!journal) continue;
    try {
      if (is_taken(output)) move_aside(output, {output});
    } catch (const std::runtime_error&) {
      // Another user's file in a shared folder, say. It stays, and we take the next name.
      fs::remove(journal->path());
      continue;
    }
    return journal;
  }
}

UnpublishedProfile::UnpublishedProfile(fs::path output, std::function<void()> progress)
    : output_(std::move(output)), progress_(std::move(progress)) {}

void UnpublishedProfile::fill(const PageStore& pages) {
  Profile profile = assemble_into(writer_, pages, progress_);
  const auto is_missing = [](const RankRow& rank) { return rank.state == RankState::missing; };
  if (std::any_of(profile.ranks.begin(), profile.ranks.end(), is_missing)) {
    write_piece_bytes(file_.path(), [&](const ByteSink& write) {
      pack_store(pages, [&](const std::string& frame) {
        write(frame);
        if (progress_) progress_();
      });
    });
  }
  if (::fsync(file_.descriptor().get()) != 0 && errno != EINVAL)
    throw_system_error("cannot write", output_);
  filled_ = std::move(profile);
}

Published UnpublishedProfile::publish(const PageStore& pages) {
  if (!filled_) fill(pages);
  for (int number = 1;; ++number) {
    fs::path name = numbered(output_, number);
    if (number > 1 && is_taken(root_journal_path(name))) continue;
    if (rename_if_free(file_.path(), name)) return {name, std::move(*filled_)};
  }
}

void remove_journals(const std::vector<fs::path>& journals) {
  std::vector<fs::path> ordered = journals;
  std::sort(ordered.rbegin(), ordered.rend());
  for (const fs::path& journal : ordered) {
    TemporaryFile::remove_leftovers(journal);
    ::unlink(journal.c_str());
  }
}

}  // namespace mpitally
