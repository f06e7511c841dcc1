#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "collector/sampling/sampled_threads.hpp"
#include "collector/segment/segment_reading.hpp"
#include "collector/sensors/process_watch.hpp"

namespace mpitally {

// Tells the threads that do a rank's work from those that only listen for messages meanwhile, and
// from those that wait for another thread.
class ThreadRoles {
 public:
  using Pursuits = std::function<sampling::Pursuit(pid_t tid)>;

  ThreadRoles(pid_t pid, Pursuits pursuits) : pid_(pid), pursuits_(std::move(pursuits)) {}

  // Whether the threads should be looked at now, since a hang would depend on what they do.
  static bool is_in_doubt(const pages::Status& status);

  // The same once the run has begun, since what they did until then says nothing of it.
  bool awaits_first_look(segment::Phase phase) const {
    return !has_run_begun_ && phase >= segment::Phase::running;
  }

  // After each look at the threads. `concurrent` says that several may be in MPI at once.
  void watch(const pages::Status& status, const ProcessWatch& process, segment::Phase phase,
             bool concurrent);
  // After each reading. Takes listeners out of the rank's time in MPI, and lists the threads that
  // have a role.
  void judge(const std::vector<ThreadTotals>& totals, pages::Status& status,
             std::vector<sent::ThreadRow>& roles);
  std::int32_t unlisted_threads() const { return unlisted_threads_; }

 private:
  // Seconds are those of the run.
  struct Habits {
    double seen_at = -1;  // the latest reading at which it lived
    double mpi_then = 0;
    double watched = 0;  // from the first such reading to the latest
    double in_mpi = 0;   // of that
    double engaged = 0;  // not waiting for another thread
    double busy = 0;     // in the program's own code
    sent::ThreadRow role;
  };

  std::string read_task_file(pid_t tid, const char* name) const;
  bool has_time_limit(pid_t tid) const;
  bool waits_for_a_thread(pid_t tid, double cpu_share) const;
  bool is_on_an_errand(pid_t tid) const;

  pid_t pid_;
  Pursuits pursuits_;
  std::map<std::uint32_t, Habits> habits_;  // by thread number
  bool has_run_begun_ = false;
  std::map<pid_t, ProcessWatch::Wanted> wanted_before_;
  double watched_at_ = 0;
  std::uint64_t failed_polls_ = 0;  // at that time
  double unlisted_busy_ = 0;        // for how long some thread without a record was busy
  std::int32_t unlisted_threads_ = -1;
};

}  // namespace mpitally
