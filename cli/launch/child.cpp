#include "cli/launch/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "libcore/system/file_descriptor.hpp"

namespace mpitally::launch {

SignalRelay::SignalRelay() {
  ::sigemptyset(&held_);
  for (const int number :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGCHLD}) {
    ::sigaddset(&held_, number);
  }
  // If it were ignored, the exit code would be thrown away.
  ::signal(SIGCHLD, SIG_DFL);
  ::pthread_sigmask(SIG_BLOCK, &held_, &original_);
}

int SignalRelay::run(const Launch& launch) const {
  // Launchers take a second signal as an order to skip cleaning up. In a group of its own, the
  // child gets one that was sent to our group only once; but on a terminal it must stay in the
  // foreground group, where it gets the terminal's signals by itself.
  const bool on_terminal = bool(FileDescriptor(::open("/dev/tty", O_RDONLY | O_CLOEXEC)));
  const pid_t child = ::fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    if (!on_terminal) ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::pthread_sigmask(SIG_SETMASK, &original_, nullptr);
    ::_exit(become(launch));
  }

  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    if (::sigwaitinfo(&held_, &signal) < 0 || signal.si_signo == SIGCHLD) continue;
    if (!on_terminal || signal.si_code != SI_KERNEL) ::kill(child, signal.si_signo);
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace mpitally::launch
