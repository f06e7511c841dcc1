#include "collector/sensors/kernel_split.hpp"

#include <gtest/gtest.h>

#include "collector/sensors/stolen_time.hpp"

namespace mpitally {
namespace {

// Ten seconds in windows of 10 ms, for which `window` gives shares.
template <class Window>
KernelEstimate estimate_from(Window window) {
  KernelSplit split;
  for (int index = 0; index < 1000; ++index) {
    KernelWindow next = window(index);
    for (double* part : {&next.outside, &next.running, &next.system, &next.queued}) *part *= 0.01;
    next.seconds = 0.01;
    split.add(next);
  }
  return split.estimate();
}

TEST(KernelSplit, AnMpiThatYieldsPutsNothingOutside) {
  const KernelEstimate steady =
      estimate_from([](int) { return KernelWindow{.outside = 0.5, .running = 1, .system = 0.4}; });
  EXPECT_NEAR(steady.whole.kernel, 0, 1e-9);
  const KernelEstimate in_turn = estimate_from([](int index) {
    return index % 10 < 5 ? KernelWindow{.outside = 1, .running = 1}
                          : KernelWindow{.running = 0.3, .system = 0.2, .queued = 0.7};
  });
  EXPECT_NEAR(in_turn.whole.kernel, 0, 0.02);
  EXPECT_NEAR(in_turn.whole.queued, 0, 0.1);
}

TEST(KernelSplit, SystemTimeOutsideIsFoundByItsWindowsOrItsPageFaults) {
  const KernelEstimate in_turn = estimate_from([](int index) {
    return index % 10 < 5 ? KernelWindow{.outside = 1, .running = 1, .system = 0.6, .region = 7}
                          : KernelWindow{.running = 1, .is_outside = false};
  });
  EXPECT_NEAR(in_turn.whole.kernel, 3, 0.15);
  EXPECT_NEAR(in_turn.by_region.at(7).kernel, 3, 0.15);
  const KernelEstimate steady = estimate_from([](int) {
    return KernelWindow{.outside = 0.5, .running = 1, .system = 0.3, .page_faults = 3000};
  });
  EXPECT_NEAR(steady.whole.kernel, 3, 1e-6);
}

TEST(KernelSplit, SleepIsSharedAsTheGlancesSawIt) {
  const KernelEstimate estimate = estimate_from([](int index) {
    return KernelWindow{
        .outside = 0.5, .running = 0.5, .is_asleep = index % 8 < 4, .is_outside = index % 8 == 0};
  });
  EXPECT_NEAR(estimate.whole.blocked, 1.25, 1e-6);
}

TEST(KernelSplit, TimeThatAHypervisorTookIsNotSleep) {
  EXPECT_EQ(
      estimate_from([](int) { return KernelWindow{.outside = 1, .running = 0.7}; }).whole.blocked,
      0);
}

// Half a second of sleep, after a second in windows of 25 ms that `work` describes.
template <class Work>
double sleep_found_after(int sleeps_a_window, Work work) {
  KernelSplit split;
  StolenTime stolen;
  for (std::int64_t index = 0; index < 60; ++index) {
    KernelWindow window = index < 40 ? work(index) : KernelWindow{.is_asleep = true};
    window.seconds = window.outside = 0.025;
    window.stolen = stolen.found_in(window, [&] { return index * sleeps_a_window; });
    split.add(window);
  }
  return split.estimate().whole.blocked;
}

TEST(KernelSplit, OnlyTheCountOfSleepsTellsStolenTimeFromNapsThatNoGlanceSaw) {
  const auto lacking_a_fifth = [](std::int64_t) { return KernelWindow{.running = 0.02}; };
  EXPECT_NEAR(sleep_found_after(0, lacking_a_fifth), 0.5, 0.03);
  EXPECT_NEAR(sleep_found_after(1, lacking_a_fifth), 0.7, 1e-9);
}

TEST(KernelSplit, AWaitForACpuThatIsReportedLateIsNotStolen) {
  const auto taking_turns = [](std::int64_t index) {
    return index % 2 == 0 ? KernelWindow{} : KernelWindow{.running = 0.025, .queued = 0.025};
  };
  EXPECT_NEAR(sleep_found_after(0, taking_turns), 0.5, 1e-9);
}

TEST(KernelSplit, SleepsAreNotCountedForAThreadThatLacksNoTime) {
  StolenTime stolen;
  int readings = 0;
  for (int index = 0; index < 100; ++index) {
    stolen.found_in({.seconds = 0.025, .running = index % 2 == 0 ? 0.021 : 0.029},
                    [&] { return ++readings; });
  }
  EXPECT_EQ(readings, 0);
}

}  // namespace
}  // namespace mpitally
