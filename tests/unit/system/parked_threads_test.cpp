#include "libcore/system/parked_threads.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <thread>

namespace mpitally {
namespace {

void touch_freed_memory() {
  *static_cast<volatile char*>(::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) =
      1;
}

// A thread that the parking signal has not reached yet does `mishap`. Ends the process with 7.
void park_beside(void (*mishap)()) {
  static std::atomic<int> step = 0;
  const auto await = [](int wanted) {
    while (step != wanted) ::usleep(1000);
  };
  std::thread([=] {
    const std::uint64_t parking_signal = std::uint64_t{1} << 32;
    ::syscall(SYS_rt_sigprocmask, SIG_BLOCK, &parking_signal, nullptr, sizeof parking_signal);
    step = 1;
    await(2);
    step = 3;
    mishap();
    ::_exit(1);
  }).detach();
  await(1);
  const ParkedThreads parked;
  step = 2;
  await(3);
  ::usleep(100'000);
  ::_exit(7);
}

TEST(ParkedThreadsDeathTest, AThreadThatFaultsBeforeItIsReachedLeavesTheExitCodeAlone) {
  EXPECT_EXIT(park_beside(touch_freed_memory), testing::ExitedWithCode(7), "");
  EXPECT_EXIT(park_beside(std::abort), testing::ExitedWithCode(7), "");
}

void fault_after_parking() {
  std::signal(SIGSEGV, [](int) { ::_exit(9); });
  { const ParkedThreads parked; }
  touch_freed_memory();
}

TEST(ParkedThreadsDeathTest, ALaterFaultGoesToTheProgramsOwnHandler) {
  EXPECT_EXIT(fault_after_parking(), testing::ExitedWithCode(9), "");
}

}  // namespace
}  // namespace mpitally
