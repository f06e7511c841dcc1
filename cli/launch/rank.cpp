#include "cli/launch/rank.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "cli/launch/launcher.hpp"
#include "cli/launch/preload.hpp"
#include "libcore/clock/clock.hpp"
#include "libcore/settings/quantity.hpp"
#include "libcore/system/start_notice.hpp"

namespace mpitally::launch {
namespace {

void unpack_settings(Variables& variables) {
  for (const auto& [name, value] : Variables(variables)) {
    // One that the launcher was told to set comes first.
    if (name.starts_with(carried_prefix))
      variables.emplace(name.substr(carried_prefix.size()), value);
  }
}

std::optional<Family> launcher_family(const Variables& variables) {
  if (variables.contains("OMPI_COMM_WORLD_SIZE")) return Family::openmpi;
  if (variables.contains("MPI_LOCALNRANKS")) return Family::mpich;
  return std::nullopt;
}

bool is_first_rank(const Variables& variables) {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}) {
    if (variables.contains(name)) return variables.at(name) == "0";
  }
  return true;
}

// The launcher takes any open copy of a rank's descriptors as a sign that the rank is alive.
void close_all_but(std::initializer_list<int> kept) {
  std::vector<int> numbers;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    numbers.push_back(std::atoi(entry.path().filename().c_str()));
  }
  for (const int number : numbers) {
    if (std::find(kept.begin(), kept.end(), number) == kept.end()) ::close(number);
  }
}

[[noreturn]] void watch(int notices, int program, const std::string& reason) {
  close_all_but({STDERR_FILENO, notices, program});
  pollfd events[] = {{notices, POLLIN, 0}, {program, POLLIN, 0}};
  while (::poll(events, 2, -1) < 0 && errno == EINTR) {
  }
  if (events[0].revents == 0) say(reason);
  ::_exit(0);
}

// Leaves a process behind that gives the reason if the program ends without reaching MPI, and that
// goes as soon as it does reach it. The program keeps this process's id and gains no child.
void leave_watcher(Variables& variables, const std::string& reason) {
  const std::string name =
      fmt::format("mpitally-start-{}-{}", ::getpid(), read_nanoseconds(CLOCK_REALTIME));
  const sockaddr_un address = start_notice_address(name.c_str());
  const FileDescriptor notices(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const FileDescriptor program(static_cast<int>(::syscall(SYS_pidfd_open, ::getpid(), 0)));
  if (!program ||
      ::bind(notices.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return;
  }
  variables[start_notice_variable] = name;
  const pid_t middle = ::fork();
  if (middle == 0) {
    if (::fork() == 0) watch(notices.get(), program.get(), reason);
    ::_exit(0);
  }
  if (middle > 0) ::waitpid(middle, nullptr, 0);
}

}  // namespace

int become_rank(Launch launch) {
  Variables& variables = launch.variables;
  const std::string& word = launch.words.front();
  unpack_settings(variables);
  const bool enabled = parse_switch(value_of(variables, "MPITALLY_ENABLE")).value_or(true);
  if (!enabled || find_program(word).empty()) return become(launch);

  Program program = Program::inspect(word);
  if (!program.family) program.family = launcher_family(variables);
  const Preload preload = Preload::of(program);
  preload.apply(variables);

  if (!variables.contains(supervised_variable) && is_first_rank(variables)) {
    if (!preload.obstacle.empty()) {
      say("running unprofiled: " + preload.obstacle);
    } else if (program.is_static) {
      // It may only be a container's runtime, which goes on to start the real program.
      leave_watcher(variables, "no profile: " + relink_advice(word));
    } else {
      leave_watcher(
          variables,
          fmt::format(
              "no MPI call was recorded: {} ended without calling MPI_Init in a shared MPI library",
              word));
    }
  }
  return become(launch);
}

}  // namespace mpitally::launch
