#include "analysis/compare/difference.hpp"

#include <gtest/gtest.h>

#include "tests/unit/compare/noisy_runs.hpp"

namespace mpitally::analysis {
namespace {

constexpr int trials = 40'000;  // so that a rate of 2.5% has a standard error of 0.08%

double share_of_regressions(int runs, double slowdown, double threshold) {
  NoisyRuns source(0.02);
  int found = 0;
  for (int trial = 0; trial < trials; ++trial) {
    auto base = source.repeat(runs, {{"a", 10}});
    auto changed = source.repeat(runs, {{"a", 10 * (1 + slowdown)}});
    found += compare_runs(base, changed, threshold).verdict == Verdict::regression ? 1 : 0;
  }
  const double share = 1.0 * found / trials;
  std::printf("%d runs a side, %g slower, threshold %g: %g\n", runs, slowdown, threshold, share);
  return share;
}

TEST(Statistics, WelchsIntervalMatchesTheTables) {
  // Equal variances of 2.5 and five values each: 8 degrees of freedom, a standard error of 1.
  const Interval interval = difference_of_means(std::vector<double>{1, 2, 3, 4, 5},
                                                std::vector<double>{4, 5, 6, 7, 8}, 0.95);
  EXPECT_NEAR(interval.low, 3 - 2.306, 1e-3);
  EXPECT_NEAR(interval.high, 3 + 2.306, 1e-3);
}

TEST(Difference, FalseAlarmsStayWithinTheStatedRateEvenAtTheThreshold) {
  for (const int runs : {2, 3, 5}) EXPECT_LE(share_of_regressions(runs, 0.03, 0.03), 0.025);
  EXPECT_LE(share_of_regressions(5, 0, 0.03), 0.001);
}

TEST(Difference, FindsTenPercentUnderTwoPercentNoiseWithFiveRuns) {
  EXPECT_GE(share_of_regressions(5, 0.10, 0.03), 0.98);
}

TEST(Difference, NamesTheSlowRegionAndSeldomAnyOfTwentyOthers) {
  NoisyRuns source(0.05);
  NoisyRuns::Regions regions{{"halo", 10}};
  for (int i = 0; i < 20; ++i) regions["r" + std::to_string(i)] = 2;
  NoisyRuns::Regions slower = regions;
  slower["halo"] = 18;
  int exact = 0;
  for (int trial = 0; trial < 200; ++trial) {
    auto base = source.repeat(5, regions);
    const auto changes = compare_runs(base, source.repeat(5, slower), 0.03).changes;
    exact += changes.size() == 1 && changes[0].part.name == "halo" ? 1 : 0;
  }
  EXPECT_GE(exact, 190);
}

TEST(Difference, OneRunASideIsInconclusiveButShowsChangedCounts) {
  NoisyRuns source(0);
  const auto base = source.repeat(1, {{"halo", 1}});
  auto changed = source.repeat(1, {{"halo", 5}});
  changed[0].parts.begin()->second.calls *= 2;
  const Difference difference = compare_runs(base, changed, 0.03);
  EXPECT_EQ(difference.verdict, Verdict::inconclusive);
  ASSERT_EQ(difference.changes.size(), 1U);
  EXPECT_TRUE(difference.changes[0].calls_changed);
  EXPECT_FALSE(difference.changes[0].bytes_changed);
}

TEST(Difference, ARunGivenTwiceIsNoEvidence) {
  NoisyRuns source(0);
  const auto fast = source.make({{"a", 1}});
  const auto slow = source.make({{"a", 2}});
  const Difference difference = compare_runs({fast, fast}, {slow, slow}, 0.03);
  EXPECT_EQ(difference.verdict, Verdict::inconclusive);
  EXPECT_EQ(difference.warnings.size(), 2U);
}

TEST(Difference, CallsThatOneSideDidNotMeasureAreNotNew) {
  NoisyRuns source(0);
  auto base = source.repeat(1, {{"a", 1}});
  auto changed = source.repeat(1, {{"a", 1}});
  changed[0].parts[{Part::call, "MPI_Barrier"}] = {0.5, 100, 0};
  EXPECT_EQ(compare_runs(base, changed, 0.03).changes.size(), 1U);
  base[0].mpi_measured = false;
  EXPECT_TRUE(compare_runs(base, changed, 0.03).changes.empty());
}

TEST(Difference, ARunOnBothSidesIsNamed) {
  NoisyRuns source(0.001);
  auto base = source.repeat(2, {{"a", 1}});
  const auto changed = source.repeat(2, {{"a", 2}});
  base.push_back(changed[1]);
  EXPECT_EQ(compare_runs(base, changed, 0.03).warnings,
            std::vector<std::string>{"4.h5 is on both sides, which hides differences."});
}

TEST(Difference, ARunThatWasCutShortDoesNotPass) {
  NoisyRuns source(0.001);
  const auto base = source.repeat(3, {{"a", 10}});
  auto changed = source.repeat(3, {{"a", 5}});
  EXPECT_EQ(compare_runs(base, changed, 0.03).verdict, Verdict::no_regression);
  changed[1].complete = false;
  EXPECT_EQ(compare_runs(base, changed, 0.03).verdict, Verdict::inconclusive);
}

}  // namespace
}  // namespace mpitally::analysis
