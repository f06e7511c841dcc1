#include "libcore/rank/session.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "libcore/events/uncounted.hpp"
#include "libcore/rank/crash_handler.hpp"
#include "libcore/rank/enrolment.hpp"
#include "libcore/rank/farewell.hpp"
#include "libcore/rank/interlude.hpp"
#include "libcore/rank/introduction.hpp"
#include "libcore/rank/lifecycle.hpp"
#include "libcore/rank/print_line.hpp"
#include "libcore/rank/run_edges.hpp"
#include "libcore/rank/thread.hpp"
#include "libcore/system/own_reads.hpp"

namespace mpitally::rank {
namespace {

std::atomic<Session*> the_session = nullptr;
std::mutex starting;
__thread bool this_thread_is_starting __attribute__((tls_model("initial-exec"))) = false;
pid_t session_process = 0;

void leave_parents_session() {
  const Interlude interlude;
  this_thread = nullptr;
  Session* session = the_session.exchange(nullptr);
  if (session == nullptr) return;
  const bool mpi_may_come = session->segment.header().phase.get() == segment::Phase::started;
  mode = mpi_may_come ? Mode::dormant : Mode::off;
  session->segment.disconnect();
  session->segment_file = {};
  session->collector.drop();
  // If a thread of the parent held the lock, the lists may be half changed, and are best left.
  if (!session->mutex.try_lock()) return;
  drop_counters(*session);
  session->mutex.unlock();
}

// Whether this is a forked copy of another process, which has not become a program of its own.
bool is_forked_child() {
  constexpr int flags_field = 9;
  constexpr std::int64_t forked_without_exec = 0x40;
  return (read_stat_field(::getpid(), flags_field).value_or(0) & forked_without_exec) != 0;
}

// Returns why it failed, or nothing.
std::string join_job(Session& session, Occasion occasion) {
  FileDescriptor segment = session.segment.create(session.settings.memory_bytes);
  if (!segment) return std::string("cannot make shared memory: ") + std::strerror(errno);
  session.segment_file = KeptDescriptor(std::move(segment));
  const bool use_counter = !session.settings.system_clock && cycle_counter_fault().empty();
  session.clock = use_counter ? ClockSource::cycle_counter : ClockSource::system;
  session.plan = events::plan_events(session.settings.events);

  session.hello = {.settings = session.settings,
                   .plan = session.plan,
                   .clock = session.clock,
                   .uses_mpi = occasion == Occasion::mpi_init};
  describe_process(session.hello);
  session.hello.start = ClockAnchor::now(session.clock);
  session.hello.started = unix_time();
  return enrol(session);
}

void say_unsaid(Session& session, bool is_first) {
  if (is_first) std::for_each(session.unsaid.begin(), session.unsaid.end(), print_line);
  session.unsaid.clear();
}

Mode make_session(Occasion occasion) {
  auto session = std::make_unique<Session>();
  std::vector<std::string>& lines = session->unsaid;
  session->settings = read_settings(lines);
  if (!session->settings.enabled) return Mode::off;
  probes = session->settings.probes;
  session->signs = link::read_launcher_signs();
  // A rank's workers must not take its place, even if they have a region before it has.
  if (occasion == Occasion::region && !session->signs.launcher.empty() && is_forked_child())
    return Mode::dormant;
  const std::string failure = join_job(*session, occasion);
  if (!failure.empty()) lines.push_back("not profiling this job: " + failure);
  lines.insert(lines.end(), session->plan.warnings.begin(), session->plan.warnings.end());
  // Users who named no event need not hear, from every job, that there is no PMU.
  if (session->settings.events) events::explain_uncounted(session->plan, lines);
  if (!failure.empty() || session->collector.is_open())
    say_unsaid(*session, session->signs.is_first());
  if (!failure.empty()) return Mode::off;

  // A child inherits the handler.
  if (std::exchange(session_process, ::getpid()) == 0)
    ::pthread_atfork(nullptr, nullptr, leave_parents_session);
  the_session = session.release();
  publish_measured_activities(*the_session);
  publish_early_incidents();
  own_read_total = &the_session.load()->segment.header().own_read_bytes;
  count_all_threads(*the_session, occasion == Occasion::mpi_init);
  // A rank gets the handler after MPI_Init.
  const Session& made = *the_session;
  if (made.settings.crash_stack && occasion == Occasion::region && made.signs.launcher.empty())
    catch_crashes();
  return Mode::recording;
}

void finish_session(int status, void* /*unused*/) {
  Session* session = own_session();
  if (session == nullptr) return;
  say_farewell(*session, status);
}

// A handler registered while libraries are being finalised runs after all of them, and so after any
// static destructor that ends a region or calls MPI_Finalize.
[[gnu::destructor]] void arrange_finish() {
  if (the_session != nullptr) ::on_exit(finish_session, nullptr);
}

}  // namespace

Session* current_session() noexcept {
  return the_session;
}

Session* own_session() noexcept {
  return session_process == ::getpid() ? the_session.load() : nullptr;
}

bool confirm_session(Session& session, int world_rank, int world_size) noexcept {
  const Interlude interlude;
  const AdoptionBan ban;
  try {
    const std::lock_guard lock(session.mutex);
    const std::string failure = enrol_as_mpi_says(session, world_rank, world_size);
    session.segment_file = {};
    if (!failure.empty()) session.unsaid.push_back("not profiling this job: " + failure);
    say_unsaid(session, world_rank == 0);
    if (failure.empty()) {
      count_after_mpi_init(session);
      return true;
    }
  } catch (...) {
    print_line("not profiling this rank: out of memory");
  }
  mode = Mode::off;
  return false;
}

Session* start_session(Occasion occasion) noexcept {
  const auto may_start = [occasion] {
    return mode == Mode::unstarted || (mode == Mode::dormant && occasion == Occasion::mpi_init);
  };
  // Starting allocates, and the program's allocator may itself have regions.
  if (may_start() && !this_thread_is_starting) {
    const Interlude interlude;
    this_thread_is_starting = true;
    try {
      const std::lock_guard lock(starting);
      if (may_start()) mode = make_session(occasion);
    } catch (...) {
      mode = Mode::off;
    }
    this_thread_is_starting = false;
  }
  const Mode now = mode;
  return now == Mode::recording || now == Mode::paused ? the_session.load() : nullptr;
}

}  // namespace mpitally::rank
