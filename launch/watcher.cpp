#include "launch/watcher.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <set>

#include "libcore/clock/clock.hpp"
#include "libcore/system/hidden_child.hpp"
#include "libcore/system/small_file.hpp"
#include "libcore/system/watcher_notice.hpp"

namespace mpitally::launch {
namespace {

struct Heard {
  bool reached_mpi = false;
  bool cause_told = false;
  bool expects_profile = false;
  bool knows_profile = false;
  std::set<std::string> unannounced;
};

// The launcher takes any open copy of a rank's descriptors as a sign that the rank is alive.
void close_all_but(std::initializer_list<int> kept) {
  for (const std::string& name : folder_entries("/proc/self/fd")) {
    const int number = std::atoi(name.c_str());
    if (std::find(kept.begin(), kept.end(), number) == kept.end()) ::close(number);
  }
}

// Any user can send to an abstract socket.
bool is_from_owner(const msghdr& message) {
  const cmsghdr* control = CMSG_FIRSTHDR(&message);
  if (control == nullptr || control->cmsg_type != SCM_CREDENTIALS) return false;
  ucred sender{};
  std::memcpy(&sender, CMSG_DATA(control), sizeof sender);
  return sender.uid == ::getuid();
}

// False if no notice is waiting.
bool hear_notice(int notices, Heard& heard) {
  std::array<char, 1 + PATH_MAX> text{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  iovec part{text.data(), text.size()};
  msghdr message{};
  message.msg_iov = &part;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  const ssize_t size = ::recvmsg(notices, &message, MSG_DONTWAIT);
  if (size < 0) return false;
  if (size == 0 || !is_from_owner(message)) return true;

  const auto notice = static_cast<Notice>(text[0]);
  const std::string path(text.begin() + 1, text.begin() + size);
  if (notice == Notice::reached_mpi) heard.reached_mpi = true;
  if (notice == Notice::cause_told) heard.cause_told = true;
  if (notice == Notice::profile_expected) heard.expects_profile = true;
  if (notice == Notice::profile_begun || notice == Notice::profile_announced)
    heard.knows_profile = true;
  if (notice == Notice::profile_begun) heard.unannounced.insert(path);
  if (notice == Notice::profile_announced) heard.unannounced.erase(path);
  return true;
}

// The launcher may be waiting for us, so a flood of notices must not keep us.
void hear_notices(int notices, Heard& heard) {
  constexpr int most_at_once = 1024;
  for (int turn = 0; turn < most_at_once && hear_notice(notices, heard);) ++turn;
}

Heard listen_until_end(int notices, int program) {
  Heard heard;
  pollfd events[] = {{notices, POLLIN, 0}, {program, POLLIN, 0}};
  while (events[1].revents == 0 && (::poll(events, 2, -1) >= 0 || errno == EINTR)) {
    hear_notices(notices, heard);
  }
  // A short program that skips its exit handlers can end before its collector has started.
  constexpr int most_tenths_of_a_second = 30;
  for (int tenth = 0;
       tenth < most_tenths_of_a_second && heard.expects_profile && !heard.knows_profile; ++tenth) {
    ::poll(events, 1, 100);
    hear_notices(notices, heard);
  }
  return heard;
}

[[noreturn]] void watch(int notices, int program, const std::string& reason) {
  // Launchers signal a rank's process group, and schedulers all of a job's processes.
  ::setsid();
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2}) std::signal(number, SIG_IGN);
  close_all_but({STDERR_FILENO, notices, program});

  const Heard heard = listen_until_end(notices, program);
  for (const std::string& path : heard.unannounced) say("the profile goes to " + path);
  if (!heard.reached_mpi && heard.unannounced.empty()) say(reason);
  ::_exit(0);
}

// Sets the variable to the socket's name, unless it fails.
FileDescriptor open_notices(Variables& variables, const char* variable) {
  const std::string name =
      fmt::format("mpitally-watcher-{}-{}", ::getpid(), read_nanoseconds(CLOCK_REALTIME));
  const sockaddr_un address = watcher_address(name);
  FileDescriptor notices(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (::setsockopt(notices.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
      ::bind(notices.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return {};
  }
  variables[variable] = name;
  return notices;
}

}  // namespace

RunWatcher::RunWatcher(Variables& variables)
    : notices_(open_notices(variables, run_watcher_variable)) {}

void RunWatcher::listen() {
  Heard heard;
  hear_notices(notices_.get(), heard);
  has_profiled_rank_ = has_profiled_rank_ || heard.reached_mpi;
  was_cause_told_ = was_cause_told_ || heard.cause_told;
}

void leave_watcher(Variables& variables, const std::string& reason) {
  // The watcher would be this process's child, and would die with it.
  if (::getpid() == 1) return;
  const OrphansPass orphans;
  const FileDescriptor program(static_cast<int>(::syscall(SYS_pidfd_open, ::getpid(), 0)));
  if (!program) return;
  const FileDescriptor notices = open_notices(variables, watcher_variable);
  if (!notices) return;
  const pid_t middle = ::fork();
  if (middle == 0) {
    if (::fork() == 0) watch(notices.get(), program.get(), reason);
    ::_exit(0);
  }
  if (middle > 0) ::waitpid(middle, nullptr, 0);
}

}  // namespace mpitally::launch
