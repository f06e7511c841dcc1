#include "libcore/link/start_collector.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <vector>

#include "libcore/settings/settings.hpp"
#include "libcore/system/installation.hpp"

namespace mpitally::link {
namespace {

// No preload and nothing of the launcher's: the collector must not pass for a rank.
std::vector<std::string> collector_environment() {
  std::vector<std::string> entries;
  for (const char* name :
       {"HOME", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"}) {
    if (const auto value = variable(name)) entries.push_back(std::string(name) + '=' + *value);
  }
  return entries;
}

// Not fork, which some network stacks answer by aborting the program.
int spawn(pid_t& pid, char* const* arguments, char* const* environment, int socket) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t signals;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, socket, 3);
  ::posix_spawnattr_init(&attributes);
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  const int error =
      ::posix_spawn(&pid, arguments[0], &actions, &attributes, arguments, environment);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

std::string start_collector(const char* role, int socket) {
  std::string detach = library_folder() + "/mpitally/mpitally-detach";
  std::string collector = library_folder() + "/mpitally/mpitally-collector";
  if (::access(collector.c_str(), X_OK) != 0) {
    return "cannot run " + collector + ": " + std::strerror(errno);
  }
  std::string role_word = role;
  const std::array<char*, 4> arguments{detach.data(), collector.data(), role_word.data(), nullptr};
  std::vector<std::string> entries = collector_environment();
  std::vector<char*> environment(entries.size() + 1);
  for (std::size_t index = 0; index < entries.size(); ++index)
    environment[index] = entries[index].data();

  pid_t pid = 0;
  const int error = spawn(pid, arguments.data(), environment.data(), socket);
  if (error != 0) return "cannot run " + detach + ": " + std::strerror(error);
  while (::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
  return {};
}

}  // namespace mpitally::link
