#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collector/segment/thread_activities.hpp"
#include "collector/sensors/kernel_split.hpp"
#include "collector/sensors/memory_growth.hpp"
#include "collector/sensors/stolen_time.hpp"
#include "collector/sensors/task_file.hpp"

namespace mpitally {

// Follows every thread of a rank through /proc, many times a second, whether it has a record or
// not.
class ThreadGlances {
 public:
  // One thread, or all that have had one record.
  struct Account {
    std::int32_t tid = -1;
    Ticks life{};  // within the run
    bool is_main = false;
    std::optional<KernelEstimate> estimate;

    void add(const Account& other);
  };
  struct Accounts {
    std::map<std::size_t, Account> recorded;  // by the index of their record
    std::vector<Account> unrecorded;          // in the order of their discovery
  };

  explicit ThreadGlances(pid_t pid)
      : folder_("/proc/" + std::to_string(pid) + "/task/"), pid_(pid) {}

  // `is_stopped` says that the rank may have been suspended since the last glance.
  void glance(const SegmentIndex& index, const RankClock& clock, bool is_stopped);

  Accounts accounts(const RunSpan& run) const;
  bool knows_queues() const { return knows_queues_; }
  // By the index of a region's record.
  const MemoryGrowth& memory() const { return memory_; }
  // When the process began, on the rank's clock.
  std::optional<Ticks> process_start() const { return process_start_; }
  // The least time for which the main thread had waited for a CPU when the run began.
  std::optional<double> queued_before_run() const { return queued_before_run_; }

 private:
  // In seconds since the thread began.
  struct Counts {
    double running = 0;
    double system = 0;
    double queued = 0;
    double page_faults = 0;
    char state = 'R';
  };
  struct Look {
    Ticks time{};
    Ticks exact{};
    Counts counts;
  };
  struct Watched {
    TaskFile stat;
    TaskFile schedstat;
    std::int32_t own_tid = 0;  // as the rank knows it, which a PID namespace changes
    std::uint64_t order = 0;
    bool is_main = false;
    Ticks born{};
    std::optional<std::size_t> record;
    std::optional<Look> last;           // unless the next window is to be left out
    std::optional<Ticks> unseen_since;  // until the first look at one that is older than the run
    double unseen_sleep = 0;
    int still_glances = 0;
    double seconds_per_tick = 0;  // at the last look
    StolenTime stolen;
    KernelSplit split;
  };

  std::optional<Counts> read_counts(Watched& thread);
  void list_threads(const RankClock& clock, const RunSpan& run);
  void discover(pid_t tid, const RankClock& clock, const RunSpan& run);
  void retire(const Watched& thread, const RunSpan& run);
  void find_records(const SegmentIndex& index);
  void look_at(pid_t tid, Watched& thread, const RankClock& clock, bool counts);
  static Account account_of(const Watched& thread, Ticks until, const RunSpan& run);

  std::string folder_;
  pid_t pid_;
  std::map<pid_t, Watched> threads_;
  std::map<std::size_t, Account> ended_recorded_;
  std::map<std::uint64_t, Account> ended_unrecorded_;  // by their order
  std::vector<ThreadActivity> activities_;
  UnrecordedIo unrecorded_io_;
  MemoryGrowth memory_;
  std::int64_t resident_bytes_ = 0;
  // Of the thread with the most page faults at this glance: their number, and its region.
  std::pair<double, std::int64_t> most_faulting_;
  std::optional<Ticks> process_start_;
  std::optional<double> queued_before_run_;
  Ticks glanced_at_{};
  std::uint64_t glances_ = 0;
  std::uint64_t discovered_ = 0;
  std::int64_t thread_count_ = 0;  // as the kernel last said
  bool has_left_first_phase_ = false;
  bool knows_queues_ = false;
};

}  // namespace mpitally
