#include "launch/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "launch/stop_relay.hpp"
#include "libcore/system/file_descriptor.hpp"

namespace mpitally::launch {

SignalRelay::SignalRelay() {
  ::sigemptyset(&held_);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU,
                           SIGCHLD, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) {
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

  if (!on_terminal) ::setpgid(child, child);

  // Job control is for the whole group, such as a script and the launcher that it waits for.
  const pid_t job = on_terminal ? child : -child;
  const StopRelay stops(job);
  bool is_asked_to_stop = false;
  int status = 0;
  for (pid_t changed = 0; changed == 0 || (changed > 0 && WIFSTOPPED(status));) {
    // Whoever waits for us sees what it would have seen of the launcher, which may refuse to stop.
    if (changed > 0 && std::exchange(is_asked_to_stop, false)) ::raise(SIGSTOP);
    siginfo_t signal{};
    const int number = ::sigwaitinfo(&held_, &signal);
    const bool is_stop = number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
    if (is_stop || number == SIGCONT) is_asked_to_stop = is_stop;
    if (number > 0 && number != SIGCHLD && (!on_terminal || signal.si_code != SI_KERNEL))
      ::kill(is_stop || number == SIGCONT ? job : child, number);
    // SIGCHLD has a lower number than the terminal's stop signals, and so is taken before them.
    sigset_t pending;
    ::sigpending(&pending);
    const bool is_stop_pending = ::sigismember(&pending, SIGTSTP) == 1 ||
                                 ::sigismember(&pending, SIGTTIN) == 1 ||
                                 ::sigismember(&pending, SIGTTOU) == 1;
    changed = is_stop_pending ? 0 : ::waitpid(child, &status, WNOHANG | WUNTRACED);
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace mpitally::launch
