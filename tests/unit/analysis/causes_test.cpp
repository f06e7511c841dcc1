// The findings that trace kernel time, sleep, the BLAS and message bytes to their causes.
#include <csignal>

#include "collector/sensors/memory_growth.hpp"
#include "tests/unit/stacks/made_stacks.hpp"

namespace mpitally::analysis {
namespace {

struct MadeCauses : MadeStacks {
  MadeCauses(const std::vector<double>& useful, double seconds) : MadeStacks(useful, seconds) {
    for (RankRow& row : profile.ranks.edit().rows) {
      row.run_io_seconds = row.run_kernel_seconds = row.run_blocked_seconds = 0;
      row.peak_resident_bytes = 100'000'000;
      row.minor_faults = 25'000;
    }
  }

  void sleeps(std::int32_t index, const std::string& text, const std::string& call, double seconds,
              std::int32_t thread = 0) {
    profile.sleeps.edit().rows.push_back({index, thread, stack(text), call, "", 100, seconds});
    if (thread == 0) rank(index).run_blocked_seconds += seconds;
  }

  void thread_computes(std::int32_t thread, double seconds) {
    profile.time.edit().rows.push_back({0, thread, "compute", seconds});
  }

  Finding only_finding() {
    const Report made = report();
    EXPECT_EQ(made.findings.size(), 1U) << outline(made);
    return made.findings.empty() ? Finding{} : made.findings[0];
  }
};

MadeCauses faulting_job(std::int64_t faults, std::int64_t peak_bytes) {
  MadeCauses job({100, 40}, 100);
  job.rank(0).run_kernel_seconds = 60;
  job.rank(0).minor_faults = faults;
  job.rank(0).peak_resident_bytes = peak_bytes;
  job.sampled("main;relax:10", {40});
  job.sampled("main;relax:10;[kernel]", {50, 0});
  job.sampled("main;step:20;free@libc;munmap@libc;[kernel]", {10, 0});
  return job;
}

TEST(KernelTime, PageFaultsAreChargedToTheLineThatFreesAndExplainTheWaiting) {
  const Finding finding = faulting_job(30'000'000, 100'000'000).only_finding();
  EXPECT_EQ(finding.kind, "kernel_time");
  EXPECT_EQ(finding.ranks, Ranks{0});
  EXPECT_NEAR(finding.saving_seconds, 60, 0.1);
  EXPECT_HOLDS(finding.message, "step (app.c:20)");
  EXPECT_HOLDS(words_of(finding), "first used in relax (app.c:10)");
}

TEST(KernelTime, TouchingMemoryOnceIsNoFault) {
  EXPECT_LACKS(outline(faulting_job(10'000'000, 40'960'000'000).report()), "kernel_time");
}

TEST(KernelTime, OtherSystemCallsAreNamed) {
  MadeCauses job({100}, 100);
  job.rank(0).run_kernel_seconds = 30;
  job.sampled("main;relax:10", {70});
  job.sampled("main;timer:5;getrusage@libc;[kernel]", {30});
  const Finding finding = job.only_finding();
  EXPECT_NEAR(finding.saving_seconds, 30, 0.1);
  EXPECT_HOLDS(finding.message, "getrusage (libc), in timer (app.c:5)");
}

TEST(KernelTime, TheProbesOwnSystemCallsAreNotTheJobs) {
  MadeCauses job({100}, 100);
  job.rank(0).run_kernel_seconds = 30;
  job.sampled("main;relax:10", {70});
  job.sampled("main;look:5;hook@libmpitally;syscall@libc;[kernel]", {30});
  EXPECT_EQ(outline(job.report()), "");
}

TEST(Sleeping, ARankWithTimeToSpareMaySleep) {
  MadeCauses job({100, 100}, 100);
  job.sleeps(0, "main;await:9;usleep@libc", "clock_nanosleep", 90);
  EXPECT_LACKS(outline(job.report()), "sleeping");
}

TEST(Sleeping, TheSavingIsTheSleepAndNotWhatBalancingWouldSave) {
  MadeCauses job({40, 100}, 100);
  job.sleeps(1, "main;pace:9;usleep@libc", "clock_nanosleep", 60);
  const Finding finding = job.only_finding();
  EXPECT_EQ(finding.message, "Rank 1 sleeps, in pace (app.c:9).");
  EXPECT_NEAR(finding.saving_seconds, 60, 0.1);
}

TEST(Sleeping, InASkeletonItStandsForWorkAndIsStillNamed) {
  MadeCauses job({40, 100}, 100);
  job.sleeps(0, "main;work:9;usleep@libc", "clock_nanosleep", 40);
  job.sleeps(1, "main;work:9;usleep@libc", "clock_nanosleep", 100);
  const Finding finding = job.only_finding();
  EXPECT_EQ(finding.kind, "straggler");
  EXPECT_HOLDS(words_of(finding), "usleep (libc), in work (app.c:9)");
}

TEST(Sleeping, AMainThreadMaySleepWhileAnotherWorks) {
  MadeCauses job({100}, 100);
  job.sleeps(0, "main;watch:9;usleep@libc", "clock_nanosleep", 90);
  job.thread_computes(1, 100);
  EXPECT_EQ(outline(job.report()), "");
}

TEST(Sleeping, ALockAlsoCostsTheWaitForThoseBehind) {
  MadeCauses job({75, 75}, 100);
  for (const std::int32_t rank : {0, 1}) job.sleeps(rank, "main;log:9;flock@libc", "flock", 25);
  const Finding finding = job.only_finding();
  EXPECT_EQ(finding.kind, "lock_wait");
  EXPECT_NEAR(finding.saving_seconds, 50, 0.1);
}

TEST(Sleeping, AMutexCostsOnlyWhatIdleCpusCouldHaveDone) {
  for (const char* affinity : {"0-1", "0"}) {
    MadeCauses job({100}, 100);
    job.rank(0).affinity = affinity;
    for (const std::int32_t thread : {0, 1}) {
      job.sleeps(0, "main;add:9;pthread_mutex_lock@libc", "futex", 50, thread);
      job.thread_computes(thread, 50);
    }
    EXPECT_EQ(outline(job.report()), affinity[1] != 0 ? "lock_wait [0] 50" : "");
  }
}

TEST(Sleeping, AMutexCostsWhatOneThreadWaitedEvenIfTheOtherNeverDid) {
  for (const std::int32_t thread : {1, -1}) {
    MadeCauses job({100}, 100);
    job.rank(0).affinity = "0-7";
    job.rank(0).run_blocked_seconds = 20;
    job.sleeps(0, "worker;add:9;pthread_mutex_lock@libc", "futex", 40, thread);
    job.profile.time.edit().rows.push_back({0, 1, "blocked", 40});
    job.thread_computes(1, 60);
    job.thread_computes(2, 40);
    EXPECT_EQ(outline(job.report()), "lock_wait [0] 40");
  }
}

TEST(ReferenceBlas, IsNotAUsersOwnFunctionNorVectorRoutinesAlone) {
  for (const char* routine : {"dgemm", "daxpy", "daxpy_@libblas"}) {
    MadeCauses job({100}, 100);
    job.sampled(std::string("main;rotate:9;") + routine, {100});
    EXPECT_EQ(outline(job.report()), "") << routine;
  }
}

TEST(ReferenceBlas, TakesItsShareOfThePollingWithIt) {
  MadeCauses job({60, 60}, 100);
  job.sampled("main;rotate:8", {10});
  job.sampled("main;rotate:9;dgemm_@libblas", {50});
  for (RankRow& row : job.profile.ranks.edit().rows) {
    row.failed_polls = 1'000'000;
    row.failed_poll_seconds = 30;
  }
  const Report report = job.report();
  ASSERT_EQ(report.findings.size(), 2U);
  EXPECT_NEAR(report.findings[0].saving_seconds, 46 + 23, 0.1);
  EXPECT_NEAR(report.findings[1].saving_seconds, 30 - 23, 0.1);
}

TEST(ReferenceBlas, IsToldByWhereTheArithmeticIsDoneAndNotByItsName) {
  for (const char* routine : {"zgemm_@libblas", "zgemm_@libown", "zgemm_"}) {
    MadeCauses job({100, 100}, 100);
    job.sampled("main;rotate:8", {60});
    job.sampled(std::string("main;rotate:9;") + routine, {40});
    const Finding finding = job.only_finding();
    EXPECT_EQ(finding.kind, "reference_blas");
    EXPECT_NEAR(finding.saving_seconds, 36.8, 0.1);
  }
  MadeCauses tuned({100, 100}, 100);
  tuned.sampled("main;rotate:9;zgemm_@libblas", {20});
  tuned.sampled("main;rotate:9;zgemm_@libblas;zgemm_kernel_n@libblas", {80});
  EXPECT_EQ(outline(tuned.report()), "");
}

std::string words_about(const std::string& kind, const Report& report) {
  const auto finding = std::ranges::find(report.findings, kind, &Finding::kind);
  return finding != report.findings.end() ? words_of(*finding) : outline(report);
}

TEST(TwoCauses, AStragglersTimesAreMeasuredOnesOrSayWhatTheyLeaveOut) {
  MadeCauses job({20, 100}, 100);
  EXPECT_HOLDS(words_about("straggler", job.report()),
               "Rank 1 works for 100 s outside MPI, and the other rank for 20.0 s.");
  job.sampled("main;rotate:8", {20, 50});
  job.sampled("main;rotate:9;dgemm_@libblas", {0, 50});
  EXPECT_HOLDS(words_about("straggler", job.report()),
               "Apart from what other findings cover, rank 1 works for 54.0 s outside MPI, and the "
               "other rank for 20.0 s.");
}

TEST(TwoCauses, IdleRanksAreComparedWithAllThatTheBusyOnesWorked) {
  MadeCauses job({1, 100, 100}, 100);
  job.sampled("main;rotate:8", {1, 50, 50});
  job.sampled("main;rotate:9;dgemm_@libblas", {0, 50, 50});
  EXPECT_HOLDS(words_about("idle_ranks", job.report()), "the busy ranks for 100 s on average");
}

TEST(TwoCauses, ASerialRegionTakesAllOfItsTime) {
  MadeCauses job({100, 20}, 100);
  job.region("set-up", {80, -1});
  job.sampled("main;rotate:8", {50, 20});
  job.sampled("main;rotate:9;dgemm_@libblas", {50, 0});
  EXPECT_HOLDS(words_about("serial", job.report()), "That takes 80.0 s, however many ranks");
}

TEST(MessageVolume, IsFoundOnlyWhereTheBytesExplainTheTime) {
  for (const std::int64_t bytes : {20'000'000, 100'000}) {
    MadeCauses job({40, 40}, 100);
    job.calls(job.site("MPI_Isend", CallKind::point_to_point), 10'000, 1, bytes);
    job.calls(job.site("MPI_Waitall", CallKind::wait), 10'000, 59, 0);
    EXPECT_EQ(outline(job.report()), bytes > 100'000 ? "message_volume [0 1] 60" : "");
  }
}

TEST(MessageVolume, NeedsAFifthOfTheRunAndTwiceTheShortestLoss) {
  const auto is_found = [](double seconds, double run) {
    MadeCauses job({run - seconds, run - seconds}, run);
    job.calls(job.site("MPI_Sendrecv", CallKind::point_to_point), 1000, seconds, 400'000'000);
    return outline(job.report()).starts_with("message_volume");
  };
  EXPECT_TRUE(is_found(21, 100));
  EXPECT_FALSE(is_found(19, 100));
  EXPECT_TRUE(is_found(0.35, 0.7));
  EXPECT_FALSE(is_found(0.15, 0.3));
}

TEST(MessageVolume, CountsOnlyTheWaitsForLargeRequests) {
  const auto with = [](CallKind kind, const char* waiter) {
    MadeCauses job({40, 40}, 100);
    const auto call = [&](const char* function, CallKind of, const char* caller, double seconds,
                          std::int64_t bytes) {
      job.calls(job.site(function, of), 500, seconds, bytes);
      job.profile.sites.edit().rows.back().caller = caller;
    };
    call("MPI_Isend", CallKind::point_to_point, "halo", 1, 400'000'000);
    call("MPI_Isend", CallKind::point_to_point, "gossip", 0, 8);
    call("MPI_Waitall", kind, waiter, 59, 0);
    return outline(job.report());
  };
  EXPECT_EQ(with(CallKind::wait, "halo"), "message_volume [0 1] 60");
  EXPECT_EQ(with(CallKind::wait, "wrapper"), "message_volume [0 1] 60");
  EXPECT_EQ(with(CallKind::wait, "gossip"), "");
  EXPECT_EQ(with(CallKind::poll, "halo"), "");
}

TEST(Straggler, OneThatIsSlowerThroughoutMustCostTwiceAsMuch) {
  const auto with = [](double force, double other_force, double other_rest) {
    MadeCauses job({100, other_force + other_rest}, 100);
    job.sampled("main;run;force", {force, other_force});
    job.sampled("main;run;rest", {100 - force, other_rest});
    return outline(job.report());
  };
  EXPECT_EQ(with(50, 42, 42), "");
  EXPECT_EQ(with(50, 35, 35), "straggler [0] 30");
  EXPECT_EQ(with(30, 14, 70), "straggler [0] 16");
  EXPECT_EQ(with(30, 22, 70), "");
}

TEST(Straggler, AFrameThatHoldsTheWholeRunIsNotNamed) {
  MadeCauses job({100, 60}, 100);
  for (const char* part : {"a", "b", "c", "d"})
    job.sampled(std::string("main;run;") + part, {25, 15});
  EXPECT_LACKS(job.only_finding().message, "extra time");
}

TEST(OutOfMemory, NeedsTheKernelsCountOfKills) {
  for (const double kills : {1, 0}) {
    MadeCauses job({10, 10}, 10);
    job.profile.job.complete = false;
    for (RankRow& row : job.profile.ranks.edit().rows) {
      row.state = RankState::partial;
      row.ending = Ending::signaled;
      row.signal = row.rank == 1 ? SIGKILL : SIGTERM;
      row.seconds -= row.rank == 1 ? 0.01 : 0;
    }
    job.profile.sensors.edit().rows.push_back({0, "group", "memory_kills", "count", kills});
    EXPECT_EQ(outline(job.report()), kills > 0 ? "out_of_memory [1] 10" : "crash [1] 10");
  }
}

TEST(MemoryGrowth, ScratchSpaceThatIsFreedDoesNotCount) {
  constexpr std::int64_t scratch = 0;
  constexpr std::int64_t history = 1;
  MemoryGrowth growth;
  std::int64_t resident = 1000;
  growth.note(resident, -1);
  for (int step = 0; step < 100; ++step) {
    growth.note(resident + 500, scratch);
    growth.note(resident, history);
    growth.note(resident += 10, history);
  }
  EXPECT_EQ(growth.bytes_of(scratch), 0);
  EXPECT_EQ(growth.bytes_of(history), 1000);
}

}  // namespace
}  // namespace mpitally::analysis
