#include "libcore/rank/total_counters.hpp"

#include <linux/perf_event.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "libcore/rank/crash_handler.hpp"
#include "libcore/rank/interlude.hpp"
#include "libcore/rank/lifecycle.hpp"
#include "libcore/rank/mpi_interval.hpp"
#include "libcore/rank/new_threads.hpp"
#include "libcore/rank/session.hpp"
#include "libcore/rank/thread.hpp"

namespace mpitally::rank {
namespace {

using events::CounterSet;
using News = link::Counters::News;

std::atomic<NewThreads> treatment{NewThreads::unseen};
pthread_key_t end_of_thread;

bool takes_hardware(const events::Counter& counter) {
  return counter.type == PERF_TYPE_BREAKPOINT || events::uses_core_pmu(counter);
}

// These five need the session's mutex to be held.

bool send_set(Session& session, const link::Counters& message, const CounterSet* set) {
  return set != nullptr && set->is_intact() && session.collector.send(message, set->descriptors());
}

void send_regions_set(Session& session, segment::RecordId thread, const CounterSet* set) {
  for (const auto& [tid, part] : session.totals.parts) {
    if (part.set.get() != set) continue;
    session.collector.send({News::regions, part.number, thread}, {});
    return;
  }
  send_set(session, {.news = News::regions, .thread = thread}, set);
}

bool count_existing_thread(Session& session, pid_t tid) {
  TotalCounters& totals = session.totals;
  const bool one_by_one = treatment == NewThreads::listing;
  auto set = one_by_one ? CounterSet::for_thread(session.plan, tid)
                        : CounterSet::for_thread_family(session.plan, tid);
  if (!set) return errno == ESRCH;
  if (one_by_one && !set->find_room()) return false;
  totals.parts[tid] = {++totals.parts_begun, std::move(set)};
  if (!one_by_one) return true;
  auto presence = CounterSet::for_thread_family(events::presence_plan(), tid);
  if (!presence) return errno == ESRCH;
  totals.presence.push_back(std::move(presence));
  return true;
}

// A thread that is born while the sets are being opened may have inherited one or not. Only a new
// start tells.
bool count_existing_threads(Session& session) {
  const auto count = [&](pid_t tid) { return count_existing_thread(session, tid); };
  std::vector<pid_t> tids = list_threads(::getpid());
  for (int attempts_left = 3; std::ranges::all_of(tids, count); --attempts_left) {
    if (treatment == NewThreads::listing || attempts_left == 0) return true;
    const std::vector<pid_t> before = std::exchange(tids, list_threads(::getpid()));
    const auto is_old = [&](pid_t tid) { return std::ranges::count(before, tid) != 0; };
    if (std::ranges::all_of(tids, is_old)) return true;
    session.totals.parts.clear();
    session.totals.parts_begun = 0;
  }
  return false;
}

void end_part(Session& session, pid_t tid) {
  TotalCounters& totals = session.totals;
  const auto ended = totals.parts.extract(tid);
  if (!ended) return;
  const auto& [number, set] = ended.mapped();
  if (!set || !set->add_to(totals.ended)) totals.lack_thread = true;
  session.collector.send({News::ended, number}, {});
}

void at_end_of_thread(void* round) {
  // Asking for a second round lets the program's own destructors run first, and be counted.
  if (round == &end_of_thread && ::pthread_setspecific(end_of_thread, &treatment) == 0) return;
  Session* session = current_session();
  if (session == nullptr) return;
  const Interlude interlude;
  const AdoptionBan ban;
  try {
    const std::lock_guard lock(session->mutex);
    end_part(*session, ::gettid());
  } catch (...) {
    return;  // out of memory: the collector keeps reading the set, which is right too
  }
}

// Gives the calling thread its part of the totals, unless it has one.
void count_this_thread(Session& session, bool may_have_part) {
  TotalCounters& totals = session.totals;
  const pid_t tid = ::gettid();
  ::pthread_setspecific(end_of_thread, &end_of_thread);
  {
    const std::lock_guard lock(session.mutex);
    if (!totals.are_whole || (may_have_part && totals.parts.contains(tid))) return;
    end_part(session, tid);  // of an earlier thread with this id, whose end was not seen
  }
  auto set = CounterSet::for_thread(session.plan, 0);
  const std::lock_guard lock(session.mutex);
  if (!set) {
    totals.lack_thread = true;
    session.collector.send({News::missed}, {});
    return;
  }
  const std::uint64_t number = ++totals.parts_begun;
  send_set(session, {News::part, number}, set.get());
  if (!set->find_room()) set.reset();
  totals.parts[tid] = {number, std::move(set)};
}

// The session's mutex must be held.
void open_totals(Session& session) {
  const auto& counters = session.plan.counters;
  TotalCounters& totals = session.totals;
  totals.ended.resize(counters.size());
  const bool one_by_one = treatment != NewThreads::unseen &&
                          std::any_of(counters.begin(), counters.end(), takes_hardware) &&
                          ::pthread_key_create(&end_of_thread, at_end_of_thread) == 0;
  if (treatment != NewThreads::unseen)
    treatment = one_by_one ? NewThreads::listing : NewThreads::ignored;
  totals.are_whole = count_existing_threads(session) && !totals.parts.empty();
  if (one_by_one) treatment = totals.are_whole ? NewThreads::counted : NewThreads::ignored;
  if (totals.are_whole) return;
  // A total that lacks a thread would be wrong, so there is none.
  totals = {};
  count_incident(segment::Incident::uncounted_thread);
}

}  // namespace

NewThreads new_threads() noexcept {
  return treatment;
}

void see_new_threads() noexcept {
  NewThreads before = NewThreads::unseen;
  treatment.compare_exchange_strong(before, NewThreads::ignored);
}

void count_new_thread(NewThreads when_made) noexcept {
  give_signal_stack();
  Session* session = current_session();
  if (session == nullptr || when_made < NewThreads::listing) return;
  const Interlude interlude;
  const AdoptionBan ban;
  try {
    count_this_thread(*session, when_made == NewThreads::listing);
  } catch (...) {
    return;  // out of memory: the collector finds the thread's time missing
  }
}

void count_all_threads(Session& session, bool mpi_is_starting) {
  const auto& counters = session.plan.counters;
  counts_outside_mpi = !session.plan.twins.empty();
  if (counters.empty()) return;
  const std::lock_guard lock(session.mutex);
  if (mpi_is_starting && counters.size() == 1 && events::is_task_clock(counters[0])) {
    session.totals.cpu_ns_before = read_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  } else {
    open_totals(session);
  }
  hand_over_counters(session);
}

void count_after_mpi_init(Session& session) {
  TotalCounters& totals = session.totals;
  const auto before = std::exchange(totals.cpu_ns_before, std::nullopt);
  if (!before) return;
  open_totals(session);
  if (!totals.are_whole) return;
  events::CounterReading counted;
  for (const auto& [tid, part] : totals.parts) part.set->add_to({&counted, 1});
  const std::uint64_t used = read_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - *before;
  totals.ended[0].value = used - std::min(used, counted.value);
  hand_over_counters(session);
}

void hand_over_counters(Session& session) {
  const TotalCounters& totals = session.totals;
  bool are_whole = totals.are_whole;
  bool lack_thread = totals.lack_thread;
  if (totals.cpu_ns_before)
    session.collector.send({.news = News::cpu_time, .readings = {{*totals.cpu_ns_before}}}, {});
  for (const auto& [tid, part] : totals.parts) {
    if (!send_set(session, {News::part, part.number}, part.set.get())) lack_thread = true;
  }
  // Without the threads' presence, it cannot be told how much is missing.
  if (lack_thread && totals.presence.empty()) are_whole = false;
  for (const auto& set : totals.presence)
    are_whole &= send_set(session, {News::presence}, set.get());
  const link::Counters past{.news = News::past,
                            .set = totals.parts_begun - totals.parts.size(),
                            .readings = totals.ended};
  if (are_whole && session.collector.send(past, {})) session.collector.send({News::whole}, {});
  if (lack_thread) session.collector.send({News::missed}, {});
  for (const Thread* thread : session.threads) {
    if (thread->counters)
      send_regions_set(session, thread->record->head.id, thread->counters.get());
  }
}

void open_region_counters(Session& session, Thread& thread) {
  const bool one_by_one = treatment == NewThreads::counted;
  if (one_by_one) count_this_thread(session, true);
  const std::lock_guard lock(session.mutex);
  const auto part = session.totals.parts.find(::gettid());
  thread.counters = one_by_one && part != session.totals.parts.end() ? part->second.set : nullptr;
  if (thread.counters && thread.counters->is_intact()) {
    thread.counters->prepare_own_reads(session.plan);
  } else {
    thread.counters = CounterSet::for_this_thread(session.plan);
  }
  if (thread.counters) send_regions_set(session, thread.record->head.id, thread.counters.get());
}

void drop_counters(Session& session) {
  session.totals = {};
  for (Thread* thread : session.threads) {
    thread->counting = false;
    thread->counters.reset();
  }
}

}  // namespace mpitally::rank
