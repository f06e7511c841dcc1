#include "libcore/system/parked_threads.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include "libcore/system/file_descriptor.hpp"
#include "libcore/system/own_proc.hpp"
#include "libcore/system/words.hpp"

#ifdef __x86_64__
// Where a signal handler returns to. On AArch64 the kernel has its own.
extern "C" void mpitally_leave_handler();
asm(".pushsection .text\n"
    "mpitally_leave_handler: mov $15, %eax; syscall\n"
    ".popsection");
#endif

namespace mpitally {
namespace {

// glibc keeps this signal for setuid. A program can neither handle nor block it, and sigaction
// refuses it, so the system call is made directly.
constexpr int parking_signal = 33;

volatile std::sig_atomic_t is_parking = 0;

// It also runs on the threads of ThreadSanitizer itself, which cannot run instrumented code.
[[gnu::no_sanitize("thread")]] void stand_still(int /*signal*/) {
  const int error = errno;
  constexpr timespec pause{0, 250'000'000};
  for (bool was_parking = true; was_parking;) {
    was_parking = is_parking != 0;
    ::syscall(SYS_nanosleep, &pause, nullptr);
  }
  errno = error;
}

// The kernel's form.
struct Action {
  void (*handler)(int) = nullptr;
  std::uint64_t flags = 0;
  void (*restorer)() = nullptr;
  std::uint64_t mask = 0;
};

constexpr std::array fault_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
constinit std::array<Action, fault_signals.size()> own_fault_actions;

bool set_action(int signal, const Action& action, Action* before = nullptr) {
  return ::syscall(SYS_rt_sigaction, signal, &action, before, sizeof action.mask) == 0;
}

Action standing_still() {
  Action action{.handler = stand_still, .flags = SA_RESTART, .mask = UINT64_MAX};
  // An alternate stack may be too small, or freed by now. But Go, whose own stacks are tiny, has
  // every signal handled on one, and shows that by how it handles SIGURG.
  struct sigaction urgent {};
  ::sigaction(SIGURG, nullptr, &urgent);
  action.flags |= static_cast<std::uint64_t>(urgent.sa_flags & SA_ONSTACK);
#ifdef __x86_64__
  constexpr std::uint64_t has_restorer = 0x04000000;
  action.flags |= has_restorer;
  action.restorer = mpitally_leave_handler;
#endif
  return action;
}

// In each batch the newest go first: they are the program's own, and the oldest are MPI's helpers.
void signal_other_threads() {
  const FileDescriptor folder(::open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const long self = ::syscall(SYS_gettid);
  const bool needs_translating = proc_is_foreign();
  alignas(dirent64) std::array<char, 1024> entries;
  std::array<pid_t, entries.size() / offsetof(dirent64, d_name)> tids;
  for (long size = 0;
       (size = ::syscall(SYS_getdents64, folder.get(), entries.data(), entries.size())) > 0;) {
    std::size_t found = 0;
    for (long at = 0; at < size;) {
      const auto& entry = reinterpret_cast<const dirent64&>(entries[static_cast<std::size_t>(at)]);
      at += entry.d_reclen;
      const long listed = leading_number(entry.d_name).value_or(0);
      const long tid = needs_translating ? own_number_of_thread(listed) : listed;
      if (tid > 0 && tid != self) tids[found++] = static_cast<pid_t>(tid);
    }
    while (found > 0) ::syscall(SYS_tgkill, ::getpid(), tids[--found], parking_signal);
  }
}

}  // namespace

// The signal wakes a sleeping thread, and on a busy host that may cost us the CPU for milliseconds,
// before all have it. So any thread that faults meanwhile stands still too.
ParkedThreads::ParkedThreads() {
  const Action action = standing_still();
  is_parking = 1;
  for (std::size_t index = 0; index < fault_signals.size(); ++index)
    set_action(fault_signals[index], action, &own_fault_actions[index]);
  if (set_action(parking_signal, action)) signal_other_threads();
}

ParkedThreads::~ParkedThreads() {
  for (std::size_t index = 0; index < fault_signals.size(); ++index)
    set_action(fault_signals[index], own_fault_actions[index]);
  is_parking = 0;
}

}  // namespace mpitally
