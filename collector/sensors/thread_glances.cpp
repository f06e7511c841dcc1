#include "collector/sensors/thread_glances.hpp"

#include <unistd.h>

#include <algorithm>

#include "libcore/system/small_file.hpp"
#include "libcore/system/words.hpp"

namespace mpitally {
namespace {

// Numbered as in proc(5).
enum StatField : std::uint8_t {
  state_field = 3,
  minor_faults_field = 10,
  user_time_field = 14,
  system_time_field = 15,
  thread_count_field = 20,
  start_time_field = 22,
  resident_pages_field = 24,
};

class TaskStat {
 public:
  explicit TaskStat(TaskFile& file) : text_(file.read()) {
    // The program's name, in brackets, may hold any character.
    const std::size_t name_end = text_.rfind(") ");
    if (name_end != std::string::npos)
      fields_ = split(std::string_view(text_).substr(name_end + 2), ' ');
  }
  TaskStat(const TaskStat&) = delete;
  TaskStat& operator=(const TaskStat&) = delete;

  bool is_alive() const {
    return fields_.size() > resident_pages_field && !fields_[0].empty() && state() != 'Z' &&
           state() != 'X';
  }
  char state() const { return fields_[0][0]; }
  std::int64_t number(StatField field) const {
    return leading_number(fields_[field - state_field]).value_or(0);
  }
  double seconds(StatField field) const {
    return static_cast<double>(number(field)) / static_cast<double>(::sysconf(_SC_CLK_TCK));
  }

 private:
  std::string text_;
  std::vector<std::string_view> fields_;
};

bool is_asleep(char state) {
  return state == 'S' || state == 'D' || state == 'I';
}

// The last number of NSpid is the one that the thread knows itself by.
std::int32_t own_number(const std::string& folder, pid_t tid) {
  const std::string status = read_small_file(folder + "/status").value_or("");
  const std::size_t line = status.find("\nNSpid:");
  if (line == std::string::npos) return tid;
  const std::size_t last = status.find_last_of("\t ", status.find('\n', line + 1));
  return static_cast<std::int32_t>(
      leading_number(std::string_view(status).substr(std::min(last, status.size()))).value_or(tid));
}

}  // namespace

void ThreadGlances::Account::add(const Account& other) {
  tid = life == Ticks{} ? other.tid : -1;
  is_main = is_main || other.is_main;
  life = Ticks{count(life) + count(other.life)};
  if (other.estimate) estimate = estimate.value_or(KernelEstimate{}) += *other.estimate;
}

std::optional<ThreadGlances::Counts> ThreadGlances::read_counts(Watched& thread) {
  const std::optional<Look>& last = thread.last;
  const std::string schedule = thread.schedstat.read();
  const double running = 1e-9 * static_cast<double>(leading_number(schedule).value_or(0));
  knows_queues_ = knows_queues_ || running > 0;
  if (!thread.is_main && last && is_asleep(last->counts.state) && running > 0 &&
      running == last->counts.running)
    return last->counts;
  const TaskStat stat(thread.stat);
  if (!stat.is_alive()) return std::nullopt;
  thread_count_ = stat.number(thread_count_field);
  resident_bytes_ = stat.number(resident_pages_field) * ::sysconf(_SC_PAGESIZE);
  const double system = stat.seconds(system_time_field);
  return Counts{knows_queues_ ? running : stat.seconds(user_time_field) + system, system,
                1e-9 * static_cast<double>(number_after(schedule, " ").value_or(0)),
                static_cast<double>(stat.number(minor_faults_field)), stat.state()};
}

void ThreadGlances::discover(pid_t tid, const RankClock& clock, const RunSpan& run) {
  TaskFile file(pid_, tid, "stat");
  const TaskStat stat(file);
  if (!stat.is_alive()) return;
  // The kernel rounds the start down to a hundredth of a second.
  const double age = 1e-9 * static_cast<double>(read_nanoseconds(CLOCK_BOOTTIME)) -
                     stat.seconds(start_time_field) - 0.005;
  const Ticks now = clock.now();
  Watched& thread =
      threads_.emplace(tid, Watched{std::move(file), {pid_, tid, "schedstat"}}).first->second;
  thread.born =
      elapsed(Ticks{static_cast<std::uint64_t>(std::max(age, 0.0) / clock.seconds_per_tick)}, now);
  thread.own_tid = own_number(folder_ + std::to_string(tid), tid);
  thread.order = discovered_++;
  thread.is_main = tid == pid_;
  if (thread.is_main) process_start_ = thread.born;
  if (thread.born > run.start) {
    thread.last = Look{thread.born};
  } else {
    thread.unseen_since = run.start;
  }
}

ThreadGlances::Account ThreadGlances::account_of(const Watched& thread, Ticks until,
                                                 const RunSpan& run) {
  Account account{thread.own_tid, run.overlap(thread.born, until), thread.is_main};
  if (thread.split.is_empty()) return account;
  account.estimate = thread.split.estimate();
  account.estimate->whole.blocked += thread.unseen_sleep;
  // A helper that slept at the last look is taken to have slept on.
  if (!thread.record && thread.last && is_asleep(thread.last->counts.state)) {
    account.estimate->whole.blocked +=
        static_cast<double>(count(run.overlap(thread.last->time, until))) * thread.seconds_per_tick;
  }
  return account;
}

void ThreadGlances::retire(const Watched& thread, const RunSpan& run) {
  // A program that keeps starting threads gets one account for all its later ones.
  constexpr std::size_t most_kept = 256;
  const Account account = account_of(thread, glanced_at_, run);
  if (thread.record) {
    ended_recorded_[*thread.record].add(account);
  } else if (account.life != Ticks{}) {
    ended_unrecorded_[ended_unrecorded_.size() < most_kept ? thread.order : UINT64_MAX].add(
        account);
  }
}

void ThreadGlances::list_threads(const RankClock& clock, const RunSpan& run) {
  std::vector<pid_t> living;
  for (const std::string& name : folder_entries(folder_))
    living.push_back(static_cast<pid_t>(leading_number(name).value_or(0)));
  if (living.empty()) return;
  std::ranges::sort(living);
  std::erase_if(threads_, [&](const auto& thread) {
    if (std::ranges::binary_search(living, thread.first)) return false;
    retire(thread.second, run);
    return true;
  });
  for (const pid_t tid : living) {
    if (!threads_.contains(tid)) discover(tid, clock, run);
  }
}

void ThreadGlances::find_records(const SegmentIndex& index) {
  std::map<std::int32_t, Watched*> unrecorded;
  for (auto& [tid, thread] : threads_) {
    if (!thread.record) unrecorded[thread.own_tid] = &thread;
  }
  for (std::size_t at = 0; at < index.threads.size() && !unrecorded.empty(); ++at) {
    const auto found = unrecorded.find(index.threads[at].record->tid.get());
    if (found != unrecorded.end()) found->second->record = at;
  }
}

void ThreadGlances::look_at(pid_t tid, Watched& thread, const RankClock& clock, bool counts) {
  // Most threads of an MPI library sleep through the run.
  constexpr int glances_a_look = 8;
  if (counts && thread.still_glances >= glances_a_look && !thread.record &&
      glances_ % glances_a_look != 0)
    return;
  const std::optional<Counts> now = read_counts(thread);
  if (!now) return;
  thread.seconds_per_tick = clock.seconds_per_tick;
  ThreadActivity activity = thread.record ? activities_[*thread.record] : ThreadActivity{};
  if (const auto io = unrecorded_io_.find(thread.own_tid); io != unrecorded_io_.end()) {
    activity.exact = Ticks{count(activity.exact) + count(io->second.exact)};
    activity.is_outside = activity.is_outside && io->second.is_outside;
  }
  const Look look{glanced_at_, activity.exact, *now};
  const bool is_stopped = now->state == 'T' || now->state == 't';
  const auto seconds = [&](Ticks from, Ticks to) {
    return static_cast<double>(count(elapsed(from, to))) * clock.seconds_per_tick;
  };
  // Before the first look, it cannot have been awake for longer than in its whole life.
  if (const auto since = std::exchange(thread.unseen_since, {}); since && knows_queues_) {
    const double most_awake = seconds({}, look.exact) + now->running + now->queued;
    thread.unseen_sleep = std::max(seconds(*since, look.time) - most_awake, 0.0);
  }
  if (thread.last && counts && !is_stopped) {
    const Look& last = *thread.last;
    const auto growth = [&](double Counts::*total) {
      return std::max((*now).*total - last.counts.*total, 0.0);
    };
    const double length = seconds(last.time, look.time);
    KernelWindow window{length,
                        length - seconds(last.exact, look.exact),
                        growth(&Counts::running),
                        growth(&Counts::system),
                        growth(&Counts::queued),
                        growth(&Counts::page_faults),
                        is_asleep(now->state),
                        activity.is_outside,
                        activity.region};
    window.stolen = thread.stolen.found_in(window, [&] {
      const auto status = read_small_file(folder_ + std::to_string(tid) + "/status");
      return number_after(status.value_or(""), "\nvoluntary_ctxt_switches:");
    });
    thread.split.add(window);
    if (growth(&Counts::page_faults) > most_faulting_.first)
      most_faulting_ = {growth(&Counts::page_faults), activity.region};
    thread.still_glances =
        growth(&Counts::running) > 0 ? 0 : std::min(thread.still_glances + 1, glances_a_look);
  }
  thread.last = is_stopped ? std::nullopt : std::optional(look);
}

void ThreadGlances::glance(const SegmentIndex& index, const RankClock& clock, bool is_stopped) {
  const RunSpan run = read_run_span(index, clock);
  if (run.phase != segment::Phase::started && !std::exchange(has_left_first_phase_, true)) {
    // What came before MPI_Init was no part of the run after all.
    threads_.clear();
    ended_recorded_.clear();
    ended_unrecorded_.clear();
  }
  if (!run.lasts() && process_start_) return;
  // One thread may have taken another's place, which leaves their number the same.
  if (++glances_ % 4 == 0 || threads_.empty() || thread_count_ != std::ssize(threads_))
    list_threads(clock, run);
  if (!run.lasts()) return;
  find_records(index);
  read_thread_activities(index, clock, activities_);
  unrecorded_io_ = read_unrecorded_io(index, clock);
  glanced_at_ = clock.now();
  const bool counts = !is_stopped && !index.header().paused.read().running();
  most_faulting_ = {0, -1};
  for (auto& [tid, thread] : threads_) look_at(tid, thread, clock, counts);
  memory_.note(resident_bytes_, most_faulting_.second);
  const auto main = threads_.find(pid_);
  const std::optional<Look> look = main != threads_.end() ? main->second.last : std::nullopt;
  if (!knows_queues_ || !look) return;
  // By the clock as it is now, since we too may have had to wait since the glance began.
  const double in_run =
      static_cast<double>(count(elapsed(run.start, clock.now()))) * clock.seconds_per_tick;
  queued_before_run_ = std::max(queued_before_run_.value_or(0), look->counts.queued - in_run);
}

ThreadGlances::Accounts ThreadGlances::accounts(const RunSpan& run) const {
  Accounts all{ended_recorded_};
  std::map<std::uint64_t, Account> unrecorded = ended_unrecorded_;
  for (const auto& [tid, thread] : threads_) {
    (thread.record ? all.recorded[*thread.record] : unrecorded[thread.order])
        .add(account_of(thread, run.end, run));
  }
  for (auto& [order, account] : unrecorded) {
    if (account.life != Ticks{}) all.unrecorded.push_back(std::move(account));
  }
  return all;
}

}  // namespace mpitally
