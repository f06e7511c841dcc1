#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstring>
#include <fstream>

#include "analysis/format/quantities.hpp"
#include "collector/journal/files.hpp"
#include "collector/journal/journal.hpp"
#include "collector/recovery/open_profile.hpp"
#include "collector/store/foreign_files.hpp"
#include "libcore/system/close_from.hpp"
#include "libcore/wire/codec.hpp"
#include "spool/reading.hpp"

namespace mpitally::spool {
namespace {

using analysis::jobs::Scrutiny;

constexpr int reply_descriptor = 3;

void require_call(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

rlim_t set_soft_limit(int resource, rlim_t value) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  const rlim_t before = std::exchange(limit.rlim_cur, std::min(value, limit.rlim_max));
  require_call(::setrlimit(resource, &limit) == 0, "cannot set a limit for reading it");
  return before;
}

void limit_memory(std::uint64_t further_bytes) {
  std::uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  set_soft_limit(RLIMIT_AS, pages * static_cast<std::uint64_t>(::getpagesize()) + further_bytes);
}

// HDF5 is not safe against crafted files, so root reads with no more rights than the file's owner.
// Only in a folder that root has closed to others does it keep the right to read.
void become(uid_t owner, gid_t group) {
  if (::geteuid() != 0 || owner == 0) return;
  struct stat folder {};
  constexpr mode_t open_to_all = S_IROTH | S_IXOTH;
  const bool is_closed =
      ::stat(".", &folder) == 0 && folder.st_uid == 0 && (~folder.st_mode & open_to_all) != 0;
  constexpr const char* what = "cannot take its owner's rights to read it";
  require_call(::prctl(PR_SET_KEEPCAPS, is_closed ? 1L : 0L) == 0 && ::setgroups(0, nullptr) == 0 &&
                   ::setgid(group) == 0 && ::setuid(owner) == 0,
               what);
  if (!is_closed) return;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct rights[2] = {};
  rights[0].effective = rights[0].permitted = 1U << CAP_DAC_READ_SEARCH;
  if (::syscall(SYS_capset, &header, rights) == 0) return;
  // Root's other rights must go, even in a container that lacks this one.
  rights[0] = {};
  require_call(::syscall(SYS_capset, &header, rights) == 0, what);
}

struct stat status_of_file(const std::filesystem::path& name, uid_t owner) {
  struct stat status {};
  require_call(::lstat(name.c_str(), &status) == 0, "it cannot be read");
  if (!S_ISREG(status.st_mode) || status.st_uid != owner)
    throw std::runtime_error("it was replaced since it was found");
  return status;
}

void confine(const FoundProfile& first, const ReadingRules& rules) {
  const pid_t parent = ::getppid();
  set_soft_limit(RLIMIT_CORE, 0);
  limit_memory(rules.bytes);
  const std::filesystem::path path = first.real_path;
  require_call(::chdir(path.parent_path().c_str()) == 0, "its folder cannot be entered");
  struct stat status {};
  constexpr gid_t no_group = 65534;
  const bool is_there = ::lstat(path.filename().c_str(), &status) == 0;
  become(first.owner, is_there && status.st_gid != 0 ? status.st_gid : no_group);
  ::prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
  // A change of user clears this, so it comes last.
  ::prctl(PR_SET_PDEATHSIG, static_cast<long>(SIGKILL));
  if (::getppid() != parent) ::_exit(1);
}

// Searching a file for references to others costs as much as reading it. So the first attempt has
// a descriptor for the file alone, and no other can be opened. A sound file fails that attempt
// only if it lacks a summary, for which it is opened twice.
analysis::jobs::JobRecord record_file(const std::filesystem::path& name, Scrutiny scrutiny) {
  const rlim_t descriptors = set_soft_limit(RLIMIT_NOFILE, reply_descriptor + 2);
  try {
    auto job = analysis::jobs::record_job(open_profile(name), scrutiny);
    set_soft_limit(RLIMIT_NOFILE, descriptors);
    return job;
  } catch (const std::runtime_error&) {
    set_soft_limit(RLIMIT_NOFILE, descriptors);
  }
  refuse_outside_references(name);
  return analysis::jobs::record_job(open_profile(name), scrutiny);
}

analysis::jobs::JobRecord record_journals(const std::filesystem::path& name, Scrutiny scrutiny) {
  const LeftJournals left(name, LeftJournals::most_ranks_for_a_glance);
  if (const auto faults = left.journals().faults(); !faults.empty())
    throw std::runtime_error(faults.front() + "; 'mpitally recover' makes a file of the rest");
  return analysis::jobs::record_job(left.profile(),
                                    left.is_outline() ? Scrutiny::outline : scrutiny);
}

analysis::jobs::JobRecord record_found(const FoundProfile& found, Scrutiny scrutiny) {
  const auto name = std::filesystem::path(found.real_path).filename();
  const struct stat before = status_of_file(name, found.owner);
  require_call(
      static_cast<bool>(FileDescriptor(::open(name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK))),
      "it cannot be read");
  if (is_journal(name)) return record_journals(name, scrutiny);
  auto job = record_file(name, scrutiny);
  if (file_version(status_of_file(name, found.owner)) != file_version(before))
    throw std::runtime_error("it changed while it was read");
  return job;
}

// The reader's messages name the file, which the caller does too.
std::string without_name(std::string message, const std::string& name) {
  constexpr std::size_t most_bytes = 400;
  if (message.starts_with(name + ": ")) message.erase(0, name.size() + 2);
  if (message.starts_with(name + ' ')) message.replace(0, name.size(), "it");
  if (const std::string start = "cannot read " + name; message.starts_with(start))
    message.replace(0, start.size(), "it cannot be read");
  return message.substr(0, most_bytes);
}

}  // namespace

void work_on(const ProfileBatch& profiles, const ReadingRules& rules, int pipe) {
  ::dup2(pipe, reply_descriptor);
  const int nowhere = ::open("/dev/null", O_RDWR);
  for (int number = 0; number < reply_descriptor; ++number) ::dup2(nowhere, number);
  close_from(reply_descriptor + 1);
  for (const FoundProfile* found : profiles) {
    ProfileReading reading;
    try {
      if (found == profiles[0]) confine(*found, rules);
      reading.job =
          record_found(*found, rules.follows_path ? Scrutiny::critical_path : Scrutiny::findings);
    } catch (const std::bad_alloc&) {
      reading.failure = "reading it needs more than " +
                        analysis::format_bytes(static_cast<double>(rules.bytes)) +
                        " of memory; see --memory-limit";
      reading.hit_limit = true;
    } catch (const std::exception& error) {
      reading.failure =
          without_name(error.what(), std::filesystem::path(found->real_path).filename());
    }
    try {
      const std::string bytes = wire::encode(reading);
      const auto size = static_cast<std::uint32_t>(bytes.size());
      write_all(reply_descriptor,
                std::string(reinterpret_cast<const char*>(&size), sizeof size) + bytes, "a pipe");
    } catch (const std::exception&) {
      ::_exit(1);
    }
    if (!reading.failure.empty()) break;
  }
  ::_exit(0);
}

}  // namespace mpitally::spool
