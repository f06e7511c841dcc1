#pragma once

#include <optional>

#include "collector/journal/page_maker.hpp"
#include "collector/node/call_path_rows.hpp"
#include "collector/node/host_merger.hpp"
#include "collector/node/symbol_worker.hpp"
#include "collector/node/time_ledger.hpp"
#include "collector/node/timeline.hpp"
#include "collector/segment/segment_reading.hpp"
#include "collector/sensors/process_watch.hpp"
#include "collector/sensors/suspension_watch.hpp"
#include "collector/sensors/thread_roles.hpp"
#include "collector/tracing/ring_keeper.hpp"
#include "libcore/system/mapping.hpp"

namespace mpitally {

// How a rank's process ended.
struct RankEnd {
  Ticks time{};
  Ending ending = Ending::vanished;
  std::int32_t exit_code = -1;
  std::int32_t signal = -1;
};

// Turns one rank's segment, counters and /proc files into pages.
class RankMonitor {
 public:
  // Throws if `segment` cannot be mapped, or could be cut short under us.
  RankMonitor(link::Hello hello, pid_t pid, const FileDescriptor& segment, wire::Digest host,
              PageMaker& pages, HostMerger& merger, SymbolWorker& symbols,
              const JobClock& job_clock);
  RankMonitor(const RankMonitor&) = delete;
  RankMonitor& operator=(const RankMonitor&) = delete;

  const link::Hello& hello() const { return hello_; }
  RankCounters& counters() { return counters_; }
  segment::Phase phase() const { return reading_.phase; }

  // A reading of the running rank. Without `details` only its status is put into pages.
  void poll(bool details);
  // A quick look at what its threads are doing, for the time account.
  void glance();
  // Reads the rank once, as soon as it is past MPI_Init.
  void notice_start_of_run();
  // A reading outside the regular ones, which the timeline does not get.
  void snapshot();
  // The same for a rank that is ending in good order, whose stacks are of no interest.
  void preview();
  void keep_window(std::uint32_t slot);
  void extend_trace();
  void take_memory(FileDescriptor memory) { symbols_.take_memory(std::move(memory)); }
  // A thread is about to end the rank, and holds still until `release` is closed.
  void hear(const link::LastWords& words, FileDescriptor release);
  // The last reading.
  void finish(const RankEnd& end);

 private:
  void read(bool at_threads);
  void take_reading();
  void note_suspensions();
  inspection::Situation situation() const;
  void put_status();
  void read_everything();
  void put_details();
  void put_calls();
  void with_rings(const std::function<void()>& action);
  StackTree* stack_tree();  // null if the rank records no stacks

  link::Hello hello_;
  pid_t pid_;
  PageMaker& pages_;
  HostMerger& merger_;
  Mapping memory_;
  SegmentIndex index_;
  RankClock clock_;
  RingKeeper rings_;
  RankCounters counters_;
  ProcessWatch process_;
  SymbolWorker::Rank symbols_;
  SuspensionWatch suspensions_{pid_};
  ThreadRoles roles_{pid_, [this](pid_t tid) { return symbols_.pursuit_of(tid); }};
  Timeline timeline_;
  TimeLedger ledger_{pid_, hello_.settings.probes};
  double suspended_at_glance_ = 0;
  SegmentReading reading_;
  CallPathRows call_rows_;
  HostMerger::TakenSizes taken_sizes_;
  pages::Identity identity_;
  pages::Status status_;
  // The declared columns of `ranks` and `threads`, at the reading of the status.
  std::vector<sent::RankRow> own_row_{1};
  std::vector<sent::ThreadRow> thread_rows_;
  std::uint64_t polling_ns_ = 0;  // the collector's CPU time for this rank
  std::uint64_t polls_ = 0;
  std::uint64_t details_ = 0;
  bool knows_library_ = false;
};

}  // namespace mpitally
