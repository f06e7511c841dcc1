#include <csignal>

#include "analysis/exporters/exporters.hpp"
#include "analysis/text/text_report.hpp"
#include "analysis/text/user_code_text.hpp"
#include "tests/unit/stacks/made_stacks.hpp"

namespace mpitally::analysis {
namespace {

MadeStacks two_solvers() {
  MadeStacks job({5, 5}, 10);
  job.calls_from("main;pressure:40;sum:7", "MPI_Allreduce", 500'000, 4);
  job.calls_from("main;heat:80;sum:7", "MPI_Allreduce", 100'000, 1);
  job.profile.mpi.edit().rows.clear();
  job.calls(0, 600'000, 5, 8);
  job.sampled("main;pressure:38;dgemm@libblas", {3, 1});
  job.sampled("main;pressure:40;sum:7;poll@libmpi", {4});
  job.sampled("main;heat:78", {2, 4});
  return job;
}

TEST(UserCode, ChargesLibrariesToEachSolverForTheJobAndForARank) {
  MadeStacks job = two_solvers();
  const UserCode code = job.report().code;
  EXPECT_DOUBLE_EQ(code.seconds, 10);
  ASSERT_EQ(code.functions.size(), 2U);
  const ChargedFunction& pressure = code.functions[0];
  EXPECT_EQ(pressure.stack, "main;pressure");
  EXPECT_DOUBLE_EQ(pressure.time.share, 0.6);
  EXPECT_DOUBLE_EQ(pressure.time.exact_seconds, 4);
  EXPECT_EQ(pressure.time.calls, 1'000'000);
  EXPECT_DOUBLE_EQ(pressure.most_seconds, 7);
  EXPECT_EQ(pressure.libraries.at(0).via, "sum");
  EXPECT_EQ(pressure.libraries.at(1).label, "dgemm (libblas)");
  EXPECT_DOUBLE_EQ(job.report({.rank = 1}).code.functions.at(0).time.seconds, 5);
}

TEST(UserCode, OffsetsAndTheClockAreExplained) {
  MadeStacks job({10}, 10);
  job.sampled("main;app+0x1a2f", {6});
  job.sampled("main;poll;[vdso]@libc", {4});
  const Report report = job.report();
  EXPECT_EQ(report.code.functions.at(1).libraries.at(0).label, "reading the clock");
  EXPECT_HOLDS(render_text(report, {}), "app+0x1a2f is an offset in a file whose symbols");
  EXPECT_EQ(std::ranges::count(two_solvers().report().caveats, "symbols", &Caveat::kind), 0);
}

TEST(UserCode, TheTreeMarksEstimatesAndNotExactTimes) {
  const std::string text = render_call_trees(two_solvers().report({.top_down = true}), {});
  EXPECT_HOLDS(text, "  pressure             60%  ~6.00 s");
  EXPECT_HOLDS(text, "      MPI_Allreduce    40%   4.00 s");
}

TEST(UserCode, AJobThatOnlyStartsAndEndsMpiIsNotSaidToLackCallPaths) {
  MadeStacks job({10}, 10);
  job.site("MPI_Init", CallKind::init);
  job.calls_from("main", "MPI_Init", 1, 1);
  job.sampled("main;MPI_Init@libmpi", {1});
  job.sampled("main;solve", {10});
  EXPECT_DOUBLE_EQ(job.report().code.seconds, 10);
  EXPECT_LACKS(render_call_trees(job.report({.top_down = true}), {}), "not recorded");
}

TEST(UserCode, AnInterpretersMpiTimeIsSharedAmongTheLinesThatSamplesSaw) {
  MadeStacks job({2, 2, 2}, 10);
  job.calls_from("_start;PyEval@libpython", "MPI_Recv", 60, 8);
  job.sampled("run;pressure:3", {1});
  job.sampled("run;heat:7", {1});
  const std::int32_t pressure = job.stack("run;pressure:4;sum:1");
  const std::int32_t heat = job.stack("run;heat:8;sum:1");
  job.profile.python_calls.edit().rows = {{0, "MPI_Recv", pressure, 300, 3},
                                          {0, "MPI_Recv", heat, 300, 3},
                                          {1, "MPI_Recv", pressure, 600, 6}};
  const Report report = job.report();
  EXPECT_DOUBLE_EQ(report.code.seconds, 10);
  const ChargedFunction& first = report.code.functions.at(0);
  EXPECT_EQ(first.stack, "run;pressure");
  EXPECT_DOUBLE_EQ(first.time.seconds, 7);
  EXPECT_EQ(first.time.exact_seconds, 0);
  EXPECT_EQ(first.libraries.at(0).via, "sum");
  EXPECT_EQ(report.code.bottom_up.at(0).time.calls, 180);
  EXPECT_EQ(report.python_calls.lines.at(0).place, "sum (app.c:1), called from pressure");
  // Rank 2 was never seen in the call, so it is taken to be like the others.
  for (const auto& [rank, seconds] : {std::pair(0, 5), {1, 9}, {2, 7}})
    EXPECT_DOUBLE_EQ(job.report({.rank = rank}).code.functions.at(0).time.seconds, seconds);
}

TEST(FoldedStacks, HaveEveryFrameFromMainOnAndNoTimeInTheKernel) {
  MadeStacks job({10}, 10);
  job.sampled("_start;__libc_start_main@libc;main:3;solve:4", {1});
  job.sampled("__libc_start_main@libc;main:4;solve:5", {2});
  job.sampled("main:4;solve:5;[kernel]", {4});
  std::ostringstream out;
  export_profile(job.profile, "folded", {}, out);
  EXPECT_EQ(out.str(), "main;solve 300\n");
}

// Its one rank was last sampled in main, and then entered a call in halo.
MadeStacks ended_in_a_call() {
  MadeStacks job({9}, 10);
  job.profile.job.complete = false;
  job.rank(0).state = RankState::partial;
  job.rank(0).ending = Ending::signaled;
  job.rank(0).signal = SIGTERM;
  ThreadRow thread{0, 0, 1, false, -1, job.site("MPI_Recv", CallKind::other), true, 9.99};
  thread.stack_id = job.stack("main:4;halo:2");
  job.profile.threads.edit().rows = {thread};
  job.profile.thread_stacks.edit().rows = {
      {0, 0, 1, job.stack("main:3"), "running", "", "", "sample"}};
  return job;
}

TEST(LastPlace, IsTheExactPathOfACallAndNotAnEarlierSample) {
  EXPECT_HOLDS(ended_in_a_call().report().outcome.last_place, "running in halo (app.c:2)");
}

TEST(LastPlace, DoesNotGiveRanksInOtherCallsTheLineOfTheFirst) {
  MadeStacks job({9, 9, 9}, 10);
  job.profile.job.complete = false;
  const std::int32_t site = job.site("MPI_Recv", CallKind::other);
  for (const std::int32_t rank : {0, 1, 2}) {
    job.rank(rank).state = RankState::partial;
    job.rank(rank).ending = Ending::signaled;
    job.rank(rank).signal = SIGTERM;
    ThreadRow thread{rank, 0, 1, false, -1, site, true, 9.99};
    thread.stack_id = job.stack(rank == 0 ? "main:4" : "main:7");
    job.profile.threads.edit().rows.push_back(thread);
    job.profile.thread_stacks.edit().rows.push_back(
        {rank, 0, 1, thread.stack_id, "running", "", "", "exact"});
  }
  EXPECT_HOLDS(job.report().outcome.last_place, "ranks 1-2 were in MPI, running in main (app.c:7)");
}

TEST(LastPlace, OfACrashLacksOurWrappersAndNamesOnlyTheUsersCode) {
  MadeStacks job = ended_in_a_call();
  job.rank(0).signal = SIGSEGV;
  const std::int32_t stack =
      job.stack("wrap_MPI_Recv@libmpitally-mpich;MPI_Recv@libmpi;memcpy@libc");
  job.profile.thread_stacks.edit().rows = {
      {0, 0, 1, stack, "crashed", "", "", "exact", 0, SIGSEGV}};
  const Report report = job.report();
  EXPECT_EQ(report.outcome.stacks.at(0).frames,
            (std::vector<std::string>{"MPI_Recv", "memcpy (libc)"}));
  EXPECT_LACKS(words_of(report.findings.at(0)), "memcpy");
  EXPECT_LACKS(words_of(report.findings.at(0)), "Check that line");
}

TEST(FindingStacks, ACallInAWrapperIsTracedToItsCallers) {
  const Report report = two_solvers().report();
  ASSERT_FALSE(report.findings.empty());
  EXPECT_EQ(report.findings[0].stack, "main;pressure;sum");
  EXPECT_HOLDS(words_of(report.findings[0]),
               "pressure (app.c:40) for 80% of the time and heat (app.c:80) for 20%");
}

TEST(FindingStacks, AStragglerOfALargeJobIsTracedFromTheSummariesAlone) {
  std::vector<double> useful(100, 6);
  useful[70] = 10;
  MadeStacks job(useful, 10);
  std::vector<double> extra(100, 0.5);
  extra[70] = 2.5;
  job.sampled("main;step:3;force:9", {5});
  job.sampled("main;step:4;output:20;compress@libz;deflate@libz", extra);
  job.sampled("main;step:4;output:21;crc32@libz", extra);
  summarise(job.profile);
  job.profile.samples.load_on_demand(10'000'000, [](AnyTable&) { FAIL() << "it was read"; });
  job.profile.functions.load_on_demand(10'000'000, [](AnyTable&) { FAIL() << "it was read"; });
  const Finding finding = make_report(job.profile).findings.at(0);
  EXPECT_EQ(finding.ranks, Ranks{70});
  EXPECT_EQ(finding.stack, "main;step;output");
  EXPECT_HOLDS(finding.message, "output (app.c:20), called from step");
  EXPECT_HOLDS(words_of(finding), "5.00 s on that rank and 1.00 s on the others");
}

TEST(FindingStacks, ChanceSuppliesNoFunctionForARankThatSleeps) {
  MadeStacks job({6, 8}, 8);
  job.sampled("main;force:9", {6, 6.6});
  const Finding finding = job.report().findings.at(0);
  EXPECT_EQ(finding.stack, "");
  EXPECT_EQ(finding.hot_function, "");
}

}  // namespace
}  // namespace mpitally::analysis
