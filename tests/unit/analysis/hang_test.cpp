#include <gtest/gtest.h>

#include <csignal>

#include "analysis/text/text_report.hpp"
#include "tests/unit/analysis/made_job.hpp"

namespace mpitally::analysis {
namespace {

// A live job at 100 s whose ranks have all been in their fifth collective, a barrier, since 40 s.
struct StuckJob : MadeJob {
  explicit StuckJob(int ranks) : MadeJob(std::vector<double>(ranks, 39), 100) {
    profile.job.complete = false;
    profile.job.live = true;
    const std::int32_t barrier = site("MPI_Barrier", CallKind::synchronising);
    for (std::int32_t index = 0; index < ranks; ++index) {
      rank(index).state = RankState::partial;
      rank(index).ending = Ending::unknown;
      rank(index).progressed_at = 40;
      profile.threads.edit().rows.push_back({index, 0, 1, false, -1, barrier, true, 40, 0, 5});
      profile.members.edit().rows.push_back({index, 0, index, 5});
    }
  }

  ThreadRow& thread(int index) { return profile.threads.edit().rows[index]; }

  void instead(int index, std::int32_t site_id, bool in_call = true) {
    thread(index) = {index, 0, 1, false, -1, site_id, in_call, 40};
    profile.members.edit().rows[index].collectives = 4;
  }

  // In ascending order of ranks.
  void message(int index, int peer, WaitKind kind = WaitKind::receive) {
    instead(index, kind == WaitKind::receive ? receive : send);
    thread(index).pending = 1;
    profile.waits.edit().rows.push_back({index, 0, kind, peer, 7});
  }

  void die(int index, double time, int signal) {
    profile.job.live = false;
    rank(index).ending = Ending::signaled;
    rank(index).signal = signal;
    rank(index).seconds = rank(index).run_seconds = time;
  }

  void progress() {
    for (RankRow& row : profile.ranks.edit().rows)
      row.progressed_at = thread(row.rank).entered_at = 98;
  }

  std::int32_t receive = site("MPI_Recv", CallKind::point_to_point);
  std::int32_t send = site("MPI_Ssend", CallKind::point_to_point);
};

TEST(Hang, TheRankMissingFromACollectiveIsBlamed) {
  StuckJob job(4);
  job.message(2, 1);
  const Report report = job.report();
  ASSERT_EQ(outline(report), "hang [2] 60");
  EXPECT_EQ(report.outcome.status, "stalled");
  EXPECT_HOLDS(report.verdict, "Deadlock: rank 2 never entered");
  EXPECT_HOLDS(words_of(report.findings[0]), "MPI_Recv at app.c:7 (from rank 1, tag 7)");
  EXPECT_HOLDS(words_of(report.findings[0]), "collective number 5 on MPI_COMM_WORLD");
  ASSERT_EQ(report.outcome.places.size(), 2U);
  EXPECT_EQ(report.outcome.places[0].ranks, (Ranks{0, 1, 3}));
}

TEST(Hang, ARankInFinalizeHasSkippedTheBarrier) {
  StuckJob job(2);
  job.instead(1, job.site("MPI_Finalize", CallKind::finalize));
  EXPECT_EQ(outline(job.report()), "hang [1] 60");
  EXPECT_HOLDS(job.report().verdict, "Deadlock: rank 1 left");
}

TEST(Hang, TheMinorityInAMismatchIsBlamed) {
  StuckJob job(4);
  job.thread(0).site_id = job.site("MPI_Allreduce", CallKind::synchronising);
  EXPECT_EQ(outline(job.report()), "hang [0] 60");
  EXPECT_HOLDS(job.report().verdict, "a different collective");
}

TEST(Hang, ARankThatPassedABarrierAloneCalledSomethingElse) {
  StuckJob job(4);
  job.instead(3, job.site("MPI_Finalize", CallKind::finalize));
  job.profile.members.edit().rows[3].collectives = 5;
  EXPECT_EQ(outline(job.report()), "hang [3] 60");
}

TEST(Hang, ACycleIsBlamedWithoutThoseThatWaitForIt) {
  StuckJob job(5);
  job.message(0, 1);
  job.message(1, 2);
  job.message(2, 1);
  EXPECT_EQ(outline(job.report()), "hang [1 2] 60");
  EXPECT_HOLDS(job.report().verdict, "Deadlock: ranks 1-2 wait for each other");
}

TEST(Hang, AChainLeadsToTheRankOutsideMpiAndIsNoDeadlock) {
  StuckJob job(100'000);
  for (int rank = 0; rank < 50'000; ++rank) job.message(rank, rank + 1);
  job.instead(50'000, job.receive, false);
  const Report report = job.report();
  ASSERT_EQ(outline(report), "hang [50000] 60");
  EXPECT_LACKS(words_of(report.findings[0]), "eadlock");
}

TEST(Hang, AWildcardLeavesOnlyASuspicion) {
  StuckJob job(3);
  job.message(1, any_peer);
  EXPECT_HOLDS(job.report().verdict, "Suspected deadlock: rank 1");
}

TEST(Hang, AMatchedTransferIsNoDeadlock) {
  StuckJob job(2);
  job.message(0, 1, WaitKind::send);
  job.message(1, 0);
  EXPECT_EQ(outline(job.report()), "hang [] 60");
  EXPECT_LACKS(job.report().verdict, "eadlock");
}

TEST(Hang, FailedPollsAreNotProgress) {
  StuckJob job(3);
  job.instead(1, job.site("MPI_Iprobe", CallKind::poll), false);
  job.thread(1).entered_at = 99.999;
  job.rank(1).failed_polls = 1'000'000;
  EXPECT_EQ(outline(job.report()), "hang [1] 60");
  EXPECT_HOLDS(words_of(job.report().findings.at(0)), "polling with MPI_Iprobe");
}

TEST(Hang, ALongComputationOrAShortWaitIsNone) {
  StuckJob computing(2);
  for (const int rank : {0, 1}) computing.instead(rank, computing.receive, false);
  EXPECT_EQ(outline(computing.report()), "");
  EXPECT_EQ(computing.report().outcome.status, "running");

  StuckJob waiting(2);
  waiting.message(0, 1);
  waiting.progress();
  EXPECT_EQ(outline(waiting.report()), "");
  EXPECT_HOLDS(waiting.report().outcome.summary, "still making progress");
}

TEST(Hang, LostContactIsToldFromAStall) {
  StuckJob job(3);
  job.instead(2, job.receive, false);
  job.rank(2).seconds = 40;
  const Report report = job.report();
  EXPECT_EQ(outline(report), "hang [2] 60");
  EXPECT_HOLDS(words_of(report.findings.at(0)), "Rank 2 lost contact at 40.0 s");
}

TEST(Hang, ARankThatWasReadJustAfterItSetTheOthersFreeIsNoDeadlock) {
  for (const CallKind kind : {CallKind::finalize, CallKind::other}) {
    StuckJob job(3);
    job.instead(2, job.site("MPI_Next", kind), kind == CallKind::finalize);
    job.profile.members.edit().rows[2].collectives = 5;
    job.profile.job.seconds = job.rank(2).seconds = job.rank(2).progressed_at = 100.8;
    job.thread(2).entered_at = 100.4;
    EXPECT_EQ(outline(job.report()), "");
  }
}

TEST(Hang, AJobThatWasKilledEarlyIsBlamedOnlyWithProof) {
  for (const bool cycle : {true, false}) {
    StuckJob job(3);
    job.message(1, 2);
    if (cycle) job.message(2, 1);
    if (!cycle) job.instead(2, job.receive, false);
    job.profile.job.seconds = 44;
    for (const int rank : {0, 1, 2}) job.rank(rank).seconds = job.rank(rank).run_seconds = 44;
    EXPECT_EQ(outline(job.report()), "");
    for (const int rank : {0, 1, 2}) job.die(rank, 44, SIGTERM);
    EXPECT_EQ(outline(job.report()), cycle ? "hang [1 2] 4" : "");
  }
}

TEST(Hang, RanksThatSpinBeforeAStallIsReportedAreNotCrowded) {
  StuckJob job(3);
  for (const int rank : {0, 1, 2}) {
    job.thread(rank).entered_at = job.rank(rank).progressed_at = 92;
    job.rank(rank).affinity = "0";
    job.rank(rank).queued_seconds = 6;
  }
  EXPECT_EQ(outline(job.report()), "");
}

TEST(Crash, ARankThatIsSlowToDieIsNoStraggler) {
  StuckJob job(3);
  job.profile.job.seconds = 0.5;
  job.instead(1, job.receive, false);
  for (const int rank : {0, 1, 2}) {
    job.thread(rank).entered_at = job.rank(rank).progressed_at = 0.01;
    job.rank(rank).run_mpi_seconds = rank == 1 ? 0 : 0.49;
    job.die(rank, rank == 1 ? 0.48 : 0.5, rank == 1 ? SIGSEGV : SIGKILL);
  }
  EXPECT_EQ(outline(job.report()), "crash [1] 1");
}

TEST(Crash, AHungJobWhoseRanksExitWhenItIsEndedDidNotCrash) {
  StuckJob job(3);
  job.instead(1, job.receive, false);
  for (const int rank : {0, 1, 2}) {
    job.die(rank, rank == 1 ? 99.9 : 100, -1);
    job.rank(rank).ending = Ending::exited;
    job.rank(rank).exit_code = 195;
  }
  EXPECT_EQ(outline(job.report()), "hang [1] 60");
  job.rank(1).exit_code = 1;
  EXPECT_EQ(outline(job.report()), "crash [1] 100; hang [1] 60");
}

TEST(Crash, AStragglerOfALongRunIsStillNamed) {
  StuckJob job(4);
  job.progress();
  job.rank(3).run_mpi_seconds = 1;
  for (const int rank : {0, 1, 2, 3})
    job.die(rank, rank == 1 ? 99.9 : 100, rank == 1 ? SIGSEGV : SIGTERM);
  EXPECT_EQ(outline(job.report()), "crash [1] 100; straggler [3] 60");
  const std::string text = render_text(job.report(), {});
  EXPECT_LT(text.find("Crash. Rank 1"), text.find("Parallel efficiency")) << text;
}

TEST(Crash, AnEndingThatTheKernelDidNotTellIsNoFault) {
  StuckJob job(3);
  job.progress();
  for (const int rank : {0, 1, 2}) job.die(rank, 99.9 + 0.01 * rank, SIGTERM);
  job.rank(0).ending = Ending::vanished;
  job.rank(0).signal = -1;
  EXPECT_EQ(outline(job.report()), "");
}

TEST(Crash, TheFirstToDieIsNamedWithItsPlace) {
  for (const int signal : {SIGSEGV, SIGKILL}) {
    StuckJob job(3);
    job.instead(1, job.receive, false);
    job.thread(1).region_id = job.region("solve", {1, 1, 1});
    job.progress();
    for (const int rank : {0, 2}) job.die(rank, 100, SIGTERM);
    job.die(1, 99, signal);
    EXPECT_EQ(outline(job.report()), "crash [1] solve 100");
  }
}

TEST(Crash, AJobThatNeverShutDownHasNoTimeForThat) {
  StuckJob job(2);
  job.rank(0).startup_seconds = 0.25;
  for (const int rank : {0, 1}) job.die(rank, 100, SIGKILL);
  EXPECT_TRUE(std::isnan(job.report().overheads.shutdown_seconds));
  EXPECT_HOLDS(render_text(job.report(), {}), "start-up 250 ms.");
}

TEST(Crash, AJobKilledFromOutsideHasNoCulprit) {
  StuckJob job(3);
  job.progress();
  for (const int rank : {0, 1, 2}) job.die(rank, 99.9 + 0.01 * rank, SIGKILL);
  const Report report = job.report();
  EXPECT_EQ(outline(report), "");
  EXPECT_EQ(report.outcome.endings.at(0).description, "died of SIGKILL");
}

}  // namespace
}  // namespace mpitally::analysis
