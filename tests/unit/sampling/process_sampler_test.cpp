#include "collector/sampling/process_sampler.hpp"

#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <array>
#include <cmath>
#include <ctime>
#include <future>
#include <thread>

#include "tests/unit/sampling/profile_of.hpp"

// Uses that much CPU time.
extern "C" __attribute__((noinline)) void planted_spin(double seconds) {
  for (timespec used{}; static_cast<double>(used.tv_nsec) / 1e9 < seconds;) {
    for (int turn = 0; turn < 1'000'000; ++turn) asm volatile("");
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  }
}

extern "C" __attribute__((noinline)) void planted_faults(std::size_t pages, std::size_t page,
                                                         int pause) {
  void* memory =
      ::mmap(nullptr, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ::madvise(memory, pages * page, MADV_NOHUGEPAGE);
  for (std::size_t at = 0; at < pages; ++at) {
    static_cast<volatile char*>(memory)[at * page] = 1;
    for (int turn = 0; turn < pause; ++turn) asm volatile("");
  }
  ::munmap(memory, pages * page);
}

#ifdef __x86_64__
extern "C" __attribute__((noinline)) void planted_leaf() {
  asm volatile("mov $300000000, %%eax; 1: dec %%eax; jnz 1b" : : : "eax", "cc");
}

extern "C" __attribute__((noinline)) void planted_caller() {
  planted_leaf();
  asm volatile("");
}
#endif

namespace mpitally::sampling {
namespace {

class Sampler : public testing::Test {
 protected:
  void SetUp() override {
    perf_event_attr clock{PERF_TYPE_SOFTWARE, sizeof clock, PERF_COUNT_SW_TASK_CLOCK};
    clock.exclude_kernel = clock.exclude_hv = 1;
    const long descriptor = ::syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
    if (descriptor < 0) GTEST_SKIP() << "perf_event_open is refused";
    ::close(static_cast<int>(descriptor));
  }

  // Samples a child that does `work`, reading its rings meanwhile only if `attentive`, or when it
  // stops itself.
  Profile sample(const Request& request, bool attentive, void (*work)()) {
    const pid_t child = ::fork();
    if (child == 0) {
      ::raise(SIGSTOP);
      work();
      ::_exit(0);
    }
    ::waitpid(child, nullptr, WUNTRACED);
    ProcessSampler sampler(child, request, host);
    ::kill(child, SIGCONT);
    for (int status = 0;;) {
      if (::waitpid(child, &status, attentive ? WNOHANG : WUNTRACED) == 0) {
        std::this_thread::sleep_for(sampler.drain());
      } else if (WIFSTOPPED(status)) {
        sampler.flush();
        ::kill(child, SIGCONT);
      } else {
        break;
      }
    }
    sampler.flush();
    return profile_of(sampler.describe(), sampler.rows(1), host.stacks);
  }

  Symbolizer symbolizer;
  Host host{symbolizer};
};

TEST_F(Sampler, FollowsAThreadThatStartsLater) {
  const Profile profile = sample({500}, true, [] { std::thread(planted_spin, 0.5).join(); });
  EXPECT_EQ(profile.sampling[0].threads, 2);
  EXPECT_NEAR(row_of(profile, "planted_spin").seconds, 0.5, 0.2);
}

#if defined(__x86_64__) && defined(__OPTIMIZE__)
TEST_F(Sampler, ALeafWithoutAFrameKeepsItsCaller) {
  const Profile profile = sample({500}, true, planted_caller);
  std::int64_t with_caller = 0;
  for (const StackRow& row : profile.stacks) {
    if (row.stack.ends_with("planted_caller;planted_leaf")) with_caller += row.samples;
  }
  EXPECT_GT(with_caller, 10);
  EXPECT_EQ(with_caller, row_of(profile, "planted_leaf").samples);
}
#endif

void spin_in_kernel(double seconds) {
  static std::array<char, 16 << 10> bytes;
  const std::clock_t end = std::clock() + static_cast<std::clock_t>(seconds * CLOCKS_PER_SEC);
  while (std::clock() < end) ::syscall(SYS_getrandom, bytes.data(), bytes.size(), 0);
}

bool tells_of_last_losses() {
  utsname kernel{};
  ::uname(&kernel);
  return std::atoi(kernel.release) >= 6;
}

TEST_F(Sampler, SamplesThatOverflowARingAreCounted) {
  host.budget = RingBudget(2, 1);
  const Profile profile = sample({2000}, false, [] { planted_spin(0.3); });
  const SamplingRow& row = profile.sampling[0];
  if (!tells_of_last_losses())
    GTEST_SKIP() << "this kernel is older than 6.0, and does not tell of a loss at the very end";
  EXPECT_LT(row.samples, 100);
  EXPECT_NEAR(static_cast<double>(row.samples + row.lost_samples), 600, 150);
  EXPECT_NE(profile.notes[0].text.find("lost"), std::string::npos);
}

TEST_F(Sampler, ALaterSampleStandsInForAFewThatWereLost) {
  host.budget = RingBudget(2, 1);
  const Profile profile = sample({1000}, true, [] { planted_spin(0.4); });
  EXPECT_GT(profile.sampling[0].lost_samples, 0);
  EXPECT_NEAR(profile.sampling[0].seconds, 0.4, 0.04);
}

TEST_F(Sampler, ALargerRingStandsInForWhatTheLastOneLost) {
  if (!tells_of_last_losses())
    GTEST_SKIP() << "this kernel is older than 6.0, and does not tell of a loss at the very end";
  host.budget = RingBudget(1024, 2);
  const Profile profile = sample({500}, false, [] {
    for (const double so_far : {0.02, 0.22, 0.25}) {
      planted_spin(so_far);
      ::raise(SIGSTOP);
    }
  });
  EXPECT_GT(profile.sampling[0].lost_samples, 40);
  EXPECT_EQ(profile.sampling[0].missed_samples, 0);
  EXPECT_NEAR(profile.sampling[0].seconds, 0.25, 0.05);
}

// The first sample after the loss falls in the kernel, where the thread spends only a moment.
TEST_F(Sampler, NoSingleSampleDecidesWhereLostTimeWent) {
  if (!tells_of_last_losses())
    GTEST_SKIP() << "this kernel is older than 6.0, and does not tell of a loss at the very end";
  host.budget = RingBudget(1024, 2);
  const Profile profile = sample({500}, false, [] {
    for (const double so_far : {0.02, 0.22}) {
      planted_spin(so_far);
      ::raise(SIGSTOP);
    }
    spin_in_kernel(0.003);
    planted_spin(0.28);
  });
  EXPECT_GT(profile.sampling[0].lost_samples, 40);
  EXPECT_NEAR(row_of(profile, "planted_spin").seconds, 0.277, 0.05);
  EXPECT_LT(profile.sampling[0].kernel_seconds, 0.05);
}

Request of_page_faults() {
  return {1000,
          "page-faults",
          PERF_TYPE_SOFTWARE,
          PERF_COUNT_SW_PAGE_FAULTS,
          0,
          0,
          Request::Kernel::left_out};
}

TEST_F(Sampler, AnotherEventIsNotPassedOffAsTime) {
  const Profile profile = sample(of_page_faults(), true, [] {
    for (int round = 0; round < 10; ++round) planted_faults(1000, page_bytes(), 100'000);
  });
  EXPECT_NEAR(row_of(profile, "planted_faults").event_count, 10'000, 1000);
  EXPECT_TRUE(std::isnan(profile.sampling[0].seconds));
}

// The kernel overshoots with its period here, and takes only a handful of samples.
TEST_F(Sampler, AnotherEventsBurstCountsNoMoreThanHappened) {
  const Profile profile = sample(of_page_faults(), true, [] {
    for (int round = 0; round < 100; ++round) planted_faults(1000, page_bytes(), 0);
  });
  double counted = 0;
  for (const FunctionRow& row : profile.functions) counted += row.samples > 0 ? row.event_count : 0;
  EXPECT_GT(counted, 0);
  EXPECT_LT(counted, 101'000);
}

TEST_F(Sampler, WithoutTimeForSymbolsSamplesWaitAndNoneIsDropped) {
  Host hurried(symbolizer, std::chrono::hours(-1'000'000));
  ProcessSampler sampler(::getpid(), {500}, hurried);
  const auto busy = std::async(std::launch::async, planted_spin, 0.5);
  while (busy.wait_for(sampler.drain()) == std::future_status::timeout) continue;
  EXPECT_EQ(sampler.samples(), 0U);
  sampler.flush();
  const Profile profile = profile_of(sampler.describe(), sampler.rows(1), hurried.stacks);
  EXPECT_NEAR(row_of(profile, "planted_spin").seconds, 0.5, 0.2);
}

TEST_F(Sampler, WithoutLockableMemoryItSaysSo) {
  host.budget = RingBudget(1, 1);
  const Profile profile = sample({}, true, [] {});
  EXPECT_TRUE(profile.sampling.empty());
  EXPECT_NE(profile.notes[0].text.find("ulimit -l"), std::string::npos);
}

}  // namespace
}  // namespace mpitally::sampling
