#include "libcore/system/hidden_child.hpp"

#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <memory>

#include "libcore/system/cancellation_delay.hpp"

// glibc's other name for clone. ThreadSanitizer, which a program may be built with, intercepts the
// plain one and takes every call for a fork.
extern "C" int uninterposed_clone(int (*body)(void*), void* stack, int flags, void* argument,
                                  ...) asm("__clone");

namespace mpitally {
namespace {

// By posix_spawn and not fork, which some network stacks answer by aborting the program.
class Spawner {
 public:
  explicit Spawner(const HiddenChild& child) : child_(child) {
    ::posix_spawn_file_actions_init(&actions_);
    if (child.descriptor >= 0) ::posix_spawn_file_actions_adddup2(&actions_, child.descriptor, 3);
    sigset_t none;
    ::sigemptyset(&none);
    ::posix_spawnattr_init(&attributes_);
    ::posix_spawnattr_setsigmask(&attributes_, &none);
    ::posix_spawnattr_setflags(
        &attributes_,
        static_cast<short>(POSIX_SPAWN_SETSIGMASK | (child.own_session ? POSIX_SPAWN_SETSID : 0)));
  }
  Spawner(const Spawner&) = delete;
  Spawner& operator=(const Spawner&) = delete;
  ~Spawner() {
    ::posix_spawnattr_destroy(&attributes_);
    ::posix_spawn_file_actions_destroy(&actions_);
  }

  int run() const {
    pid_t pid = 0;
    const int error = ::posix_spawn(&pid, child_.arguments[0], &actions_, &attributes_,
                                    const_cast<char* const*>(child_.arguments),
                                    const_cast<char* const*>(child_.environment));
    while (error == 0 && ::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
    }
    return error;
  }

 private:
  HiddenChild child_;
  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
};

// All signals, but those that would have ended the program without a handler, and so still should.
sigset_t signals_to_hold(const sigset_t& blocked) {
  sigset_t held;
  ::sigfillset(&held);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    struct sigaction action {};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_DFL && ::sigismember(&blocked, number) == 0)
      ::sigdelset(&held, number);
  }
  return held;
}

}  // namespace

// A child that is cloned with no exit signal is silent and is hidden from wait(), but only until it
// execs. So such a child stands between us and the program. It borrows our memory while this
// thread sleeps, with signals held so that no handler of the application runs in it.
int run_hidden(const HiddenChild& child) {
  constexpr std::size_t stack_bytes = 256 << 10;
  const CancellationDelay delay;
  Spawner spawner(child);
  const std::unique_ptr<std::byte[]> stack(new std::byte[stack_bytes]);
  const auto body = [](void* argument) { return static_cast<Spawner*>(argument)->run(); };

  sigset_t before;
  ::pthread_sigmask(SIG_SETMASK, nullptr, &before);
  const sigset_t held = signals_to_hold(before);
  ::pthread_sigmask(SIG_SETMASK, &held, nullptr);
  const pid_t between =
      uninterposed_clone(body, stack.get() + stack_bytes, CLONE_VM | CLONE_VFORK, &spawner);
  int status = 0;
  if (between > 0) ::waitpid(between, &status, __WALL);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);

  // Emulators such as qemu-user allow no such child. There, a SIGCHLD is the lesser evil.
  if (between < 0) return spawner.run();
  return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

}  // namespace mpitally
