#include "collector/sensors/thread_roles.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "libcore/system/small_file.hpp"
#include "libcore/system/words.hpp"

namespace mpitally {
namespace {

double seconds_of(const pages::Status& status, Ticks ticks) {
  return static_cast<double>(count(ticks)) * status.seconds_per_tick;
}

// The most that any of some threads did.
struct Company {
  double engaged = 0;
  double busy = 0;
  std::uint64_t calls = 0;

  void add(const Company& other) {
    *this = {std::max(engaged, other.engaged), std::max(busy, other.busy),
             std::max(calls, other.calls)};
  }
};

}  // namespace

bool ThreadRoles::is_in_doubt(const pages::Status& status) {
  return status.progressed < status.now.age &&
         std::ranges::any_of(status.positions, [&](const pages::Position& position) {
           return position.in_call || status.failed_polls != 0;
         });
}

std::string ThreadRoles::read_task_file(pid_t tid, const char* name) const {
  return read_small_file("/proc/" + std::to_string(pid_) + "/task/" + std::to_string(tid) + '/' +
                         name)
      .value_or("");
}

// It is a futex's fourth argument, which only those who may trace the process are shown.
bool ThreadRoles::has_time_limit(pid_t tid) const {
  const std::string call = read_task_file(tid, "syscall");
  const auto words = split(call, ' ');
  return words.size() > 4 && parse_unsigned(words[0]) == SYS_futex && words[4] != "0x0";
}

// Joins, locks, conditions and barriers all sleep on a futex, or spin in the OpenMP runtime.
bool ThreadRoles::waits_for_a_thread(pid_t tid, double cpu_share) const {
  if (cpu_share > 0.05) return pursuits_(tid).openmp > 0.9;
  const std::string place = read_task_file(tid, "wchan");
  const bool is_blocked =
      place.size() > 1 ? place.find("futex") != std::string::npos : cpu_share == 0;
  return is_blocked && !has_time_limit(tid);
}

// Asleep, or waiting for a disk, a pipe or a child. MPI's own threads wait in poll and epoll.
bool ThreadRoles::is_on_an_errand(pid_t tid) const {
  const std::string place = read_task_file(tid, "wchan");
  const auto is_in = [&](const char* function) {
    return place.find(function) != std::string::npos;
  };
  return std::ranges::any_of(std::array{"nanosleep", "do_wait", "do_select", "pipe_"}, is_in) ||
         read_task_file(tid, "stat").find(") D ") != std::string::npos;
}

void ThreadRoles::watch(const pages::Status& status, const ProcessWatch& process,
                        segment::Phase phase, bool concurrent) {
  const double now = seconds_of(status, status.now.run);
  if (awaits_first_look(phase)) {
    has_run_begun_ = true;
    habits_.clear();
    unlisted_busy_ = 0;
    wanted_before_ = process.wanted_seconds();
    watched_at_ = now;
  }
  const bool running = phase == segment::Phase::running;
  const double window = now - watched_at_;
  // A shorter one says little of a thread that naps.
  constexpr double shortest_window = 0.05;
  auto wanted = process.wanted_seconds();
  if (wanted.empty() || (window < shortest_window && now > 0)) return;
  auto before = std::exchange(wanted_before_, wanted);
  if (window < shortest_window) return;
  watched_at_ = now;
  // The threads of a rank that was killed keep the roles that they had while it lived.
  const bool lives = leading_number(read_task_file(pid_, "statm")).value_or(0) > 0;

  const auto share_of = [&](pid_t tid) {
    // On a crowded host, a thread that wakes for a moment may queue far longer than it runs.
    constexpr double most_rivals = 30;
    const double ran = wanted[tid].running - before[tid].running;
    const double queued = std::min(wanted[tid].queued - before[tid].queued, most_rivals * ran);
    return std::min((ran + queued) / window, 1.0);
  };
  const auto is_busy = [&](pid_t tid) { return share_of(tid) > 0.25 && pursuits_(tid).own > 0.25; };
  for (const pages::Position& position : status.positions) {
    // In a PID namespace a rank has other numbers for its threads than we do.
    const pid_t tid = position.thread == 0 ? pid_ : position.tid;
    if (position.ended || !wanted.contains(tid)) continue;
    Habits& habits = habits_[position.thread];
    if (lives) {
      habits.role.busy = is_busy(tid);
      habits.role.idle = !position.in_call && status.positions.size() > 1 &&
                         waits_for_a_thread(tid, share_of(tid));
    }
    // Outside the run, what a thread does now says nothing of what it did in it.
    habits.engaged += window * (habits.role.idle || !running ? share_of(tid) : 1);
    habits.busy += habits.role.busy ? window : 0;
    wanted.erase(tid);
  }
  const auto unlisted =
      std::ranges::count_if(wanted, [&](const auto& thread) { return is_busy(thread.first); });
  unlisted_busy_ += unlisted > 0 ? window : 0;
  if (!lives) return;

  // Without MPI_THREAD_MULTIPLE, no other thread can end the wait of one that is blocked in MPI.
  const bool polls = std::exchange(failed_polls_, status.failed_polls) != status.failed_polls;
  const auto may_yet_call = [&](const auto& thread) {
    return (concurrent || polls) &&
           (is_busy(thread.first) || (is_in_doubt(status) && is_on_an_errand(thread.first)));
  };
  unlisted_threads_ = static_cast<std::int32_t>(std::ranges::count_if(wanted, may_yet_call));
}

void ThreadRoles::judge(const std::vector<ThreadTotals>& totals, pages::Status& status,
                        std::vector<sent::ThreadRow>& roles) {
  const double now = seconds_of(status, status.now.run);
  for (const pages::Position& position : status.positions) {
    if (position.ended) habits_[position.thread].seen_at = HUGE_VAL;
  }
  Company workers{unlisted_busy_, unlisted_busy_};
  Company main;
  for (const ThreadTotals& thread : totals) {
    Habits& habits = habits_[thread.number];
    const double mpi = seconds_of(status, thread.run_mpi);
    if (habits.seen_at >= 0 && habits.seen_at <= now) {
      habits.watched += now - habits.seen_at;
      habits.in_mpi += mpi - habits.mpi_then;
    }
    habits.seen_at = now;
    habits.mpi_then = mpi;
    const bool only_waits =
        mpi >= 0.9 * now || (habits.watched > 0 && habits.in_mpi >= 0.95 * habits.watched);
    const bool only_polls =
        thread.number != 0 && thread.failed_polls > 100 * (thread.successful_calls + 1);
    habits.role.thread = thread.number;
    habits.role.listener = now > 0 && (only_waits || only_polls);
    const Company own{std::max(habits.engaged, mpi), habits.busy, thread.successful_calls};
    if (thread.number == 0) main = own;
    if (!habits.role.listener) workers.add(own);
  }

  // A thread that is always in MPI only listens if the rank gets on without it. Where the others
  // just nap, one that completes most of the calls does the work, and its waiting is the rank's.
  constexpr std::uint64_t few_calls = 16;
  Company with_main = workers;
  with_main.add({main.engaged, 0, main.calls});
  roles.clear();
  status.now.run_mpi = {};
  for (const ThreadTotals& thread : totals) {
    Habits& habits = habits_[thread.number];
    const double enough = std::max(habits.mpi_then, habits.watched) / 4;
    const bool is_sideline = thread.number != 0 && with_main.engaged > enough &&
                             thread.successful_calls <= std::max(with_main.calls, few_calls);
    habits.role.listener = habits.role.listener && (workers.busy > enough || is_sideline);
    if (!habits.role.listener) status.now.run_mpi = std::max(status.now.run_mpi, thread.run_mpi);
    roles.push_back(habits.role);
  }
}

}  // namespace mpitally
