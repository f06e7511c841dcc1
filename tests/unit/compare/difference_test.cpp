#include "analysis/compare/difference.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "analysis/compare/render.hpp"
#include "tests/unit/compare/noisy_runs.hpp"
#include "tests/unit/stacks/made_stacks.hpp"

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
    exact +=
        changes.size() == 1 && changes[0].part.name == "halo" && changes[0].time_changed ? 1 : 0;
  }
  EXPECT_GE(exact, 190);
}

TEST(Difference, ANarrowTableContinuesAnExplanationOnTheNextLine) {
  NoisyRuns source(0);
  auto base = source.repeat(1, {{"halo", 1}});
  auto changed = source.repeat(1, {{"halo", 5}});
  base[0].parts.begin()->second.bytes = changed[0].parts.begin()->second.bytes = 8;
  const std::string text = render_text(compare_runs(base, changed, 0.03), {.width = 60});
  EXPECT_NE(text.find("calls unchanged,\n"), std::string::npos) << text;
  EXPECT_NE(text.find("  bytes unchanged\n"), std::string::npos) << text;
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

TEST(Difference, MoreRunsListAllThatOneDoes) {
  NoisyRuns source(0);
  std::vector<analysis::Run> base;
  std::vector<analysis::Run> changed;
  for (const double luck : {1.0, 1.3, 0.8}) {
    base.push_back(source.make({{"solve", 10 * luck}, {"halo", luck}}));
    changed.push_back(source.make({{"solve", 17 * luck}, {"halo", luck}}));
    for (analysis::Run* run : {&base.back(), &changed.back()}) {
      run->sampled = luck != 0.8;
      if (run->sampled) run->parts[{Part::function, "relax"}].seconds = run->seconds - luck;
    }
  }
  const auto names = [](const Difference& difference) {
    std::set<std::string> listed;
    for (const PartChange& change : difference.changes) listed.insert(change.part.name);
    return listed;
  };
  const Difference three = compare_runs(base, changed, 0.03);
  EXPECT_EQ(names(three), (std::set<std::string>{"solve", "relax"}));
  EXPECT_EQ(names(three), names(compare_runs({base[0]}, {changed[0]}, 0.03)));
  EXPECT_FALSE(three.changes[0].time_changed);
  EXPECT_EQ(describe_change(three.changes[0]), "longer in every run");
  EXPECT_TRUE(headline_of(three).ends_with("because solve takes 7.23 s more."))
      << headline_of(three);
}

TEST(Difference, AGainIsHeadedAsOneWithItsActivityCodeAndFile) {
  NoisyRuns source(0);
  const auto side = [&](double output, double writes) {
    auto runs = source.repeat(2, {});
    for (analysis::Run& run : runs) {
      run.seconds = 2 + output;
      run.path_sources = 3;
      run.has_files = true;
      run.parts = {{activity_part(Activity::compute), {2}},
                   {activity_part(Activity::io), {output}},
                   {{Part::call_path, "main"}, {2 + output}},
                   {{Part::call_path, "main;dump"}, {output}},
                   {{Part::call_path, "main;dump;open"}, {output / 2}},
                   {{Part::call_path, "main;dump;write"}, {output / 2}},
                   {{Part::file, "out.*"}, {output, writes, 800}}};
    }
    return runs;
  };
  const Difference difference = compare_runs(side(7, 200), side(1, 100), 0.03);
  EXPECT_EQ(difference.verdict, Verdict::no_regression);
  EXPECT_EQ(headline_of(difference),
            "Faster: -66.7% (95% interval -66.7 to -66.7), 3.0 times as fast, because I/O takes "
            "6.00 s less, chiefly in main;dump, on the file out.* (calls halved).");
  EXPECT_EQ(
      std::ranges::count(difference.changes, Part{Part::call_path, "main"}, &PartChange::part), 0);
}

TEST(Difference, TheSameKernelOnOtherThreadsIsNoChange) {
  NoisyRuns source(0);
  std::vector runs{source.make({{"a", 5}}, 2), source.make({{"a", 5}}, 1)};
  runs[1].threads = 2;
  for (analysis::Run& run : runs) {
    run.sampled = true;
    run.parts[{Part::function, "kernel"}].seconds = 5 * run.threads;
  }
  const Difference difference = compare_runs({runs[0]}, {runs[1]}, 0.03);
  EXPECT_TRUE(difference.changes.empty());
  EXPECT_EQ(notes_of(difference).at(0),
            "The base ran on 2 ranks of 1 thread, and the new side on 1 rank of 2 threads.");
}

TEST(Difference, AnActivityThatOneSideDidNotMeasureIsNotNew) {
  NoisyRuns source(0);
  std::vector runs{source.make({{"a", 5}}), source.make({{"a", 5}})};
  runs[0].parts[activity_part(Activity::compute)].seconds = 5;
  runs[1].parts[activity_part(Activity::compute)].seconds = 2;
  runs[1].parts[activity_part(Activity::io)].seconds = 3;
  EXPECT_TRUE(compare_runs({runs[0]}, {runs[1]}, 0.03).changes.empty());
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

std::vector<Run> runs_after(NoisyRuns& source, const std::vector<double>& starts, double seconds) {
  std::vector<Run> runs;
  for (const double start : starts) {
    runs.push_back(source.make({{"a", seconds}}));
    runs.back().parts[{Part::outside, "before_init", "work before MPI_Init"}].seconds = start;
  }
  return runs;
}

TEST(Difference, ALongerStartIsARegressionAndLeavesTheRunsOwnFigures) {
  NoisyRuns source(0);
  const Difference difference =
      compare_runs(runs_after(source, {1, 1}, 1), runs_after(source, {5, 5}, 1), 0.03);
  EXPECT_EQ(difference.verdict, Verdict::regression);
  EXPECT_EQ(difference.slowdown.estimate, 0);
  EXPECT_EQ(headline_of(difference),
            "Regression: +200.0% (95% interval +200.0 to +200.0), 3.0 times as long, because work "
            "before MPI_Init takes 4.00 s more.");
}

TEST(Difference, NoiseInTheStartIsNoAlarmAndAQuickStartNoExcuse) {
  NoisyRuns source(0);
  const auto verdict = [&](const std::vector<double>& starts, double seconds) {
    const auto base = runs_after(source, {0.5, 0.5, 0.5}, 0.5);
    return compare_runs(base, runs_after(source, starts, seconds), 0.03).verdict;
  };
  EXPECT_EQ(verdict({0.58, 0.58, 0.58}, 0.5), Verdict::no_regression);
  EXPECT_EQ(verdict({0.5, 9, 0.5}, 0.5), Verdict::no_regression);
  EXPECT_EQ(verdict({0.1, 0.1, 0.1}, 0.6), Verdict::regression);
}

Difference difference_in(const std::vector<std::string>& stacks, bool are_calls) {
  const auto run_of = [&](double each) {
    const double seconds = 10 + each * static_cast<double>(stacks.size());
    MadeStacks job({are_calls ? 10 : seconds}, seconds);
    job.sampled("main;relax", {10});
    for (const std::string& stack : stacks) {
      if (are_calls) job.calls_from(stack, "MPI_Allreduce", 100, each);
      if (!are_calls) job.sampled(stack, {each});
    }
    summarise(job.profile);
    return measure_run(job.profile, "job.h5");
  };
  return compare_runs({run_of(1)}, {run_of(11)}, 0.03);
}

std::set<std::string> path_labels(const Difference& difference) {
  std::set<std::string> labels;
  for (const PartChange& change : difference.changes) {
    if (change.part.kind == Part::call_path) labels.insert(change.part.shown());
  }
  return labels;
}

TEST(Difference, PathsAreLabelledByWhatTellsThemApart) {
  EXPECT_EQ(path_labels(difference_in({"main;heat:1;sum:5", "main;pressure:2;sum:5"}, true)),
            (std::set<std::string>{"main", "heat > MPI_Allreduce", "pressure > MPI_Allreduce"}));
  EXPECT_EQ(path_labels(difference_in({"main;heat;a;b;c", "main;reheat;a;b;c"}, false)),
            (std::set<std::string>{"main", "heat > ... > c", "reheat > ... > c"}));
}

TEST(Difference, APathIsLabelledAsInTheRunThatSawMostOfIt) {
  NoisyRuns source(0);
  const auto run_of = [&](double seconds, const char* label) {
    auto run = source.make({{"a", 1 + seconds}});
    run.path_sources = 2;
    run.parts[{Part::call_path, "main;dump;sprintf", label}].seconds = seconds;
    return run;
  };
  const auto quick = run_of(0.01, "main > sprintf");
  const auto slow = run_of(5, "dump > sprintf");
  EXPECT_HOLDS(headline_of(compare_runs({quick}, {slow}, 0.03)), "dump > sprintf takes");
  EXPECT_HOLDS(headline_of(compare_runs({slow}, {quick}, 0.03)), "dump > sprintf takes");
}

TEST(Difference, TheHeadlineMarksAnEstimate) {
  NoisyRuns source(0);
  auto slow = source.make({{"a", 6}});
  EXPECT_HOLDS(headline_of(compare_runs({source.make({{"a", 1}})}, {slow}, 0.03)), "takes 5.00 s");
  for (const auto& [part, cost] : slow.parts) slow.estimated_parts.insert(part);
  EXPECT_HOLDS(headline_of(compare_runs({source.make({{"a", 1}})}, {slow}, 0.03)), "takes ~5.00 s");
}

TEST(Difference, TheCauseIsNeverWithinALibrary) {
  EXPECT_HOLDS(headline_of(difference_in({"main;dump;libc.so+0x10@libc"}, false)),
               "chiefly in main > dump.");
  EXPECT_HOLDS(headline_of(difference_in({"main;dump;write@libc;[kernel]"}, false)),
               "chiefly in dump > write.");
}

}  // namespace
}  // namespace mpitally::analysis
