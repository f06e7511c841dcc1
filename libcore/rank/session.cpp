#include "libcore/rank/session.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "libcore/events/uncounted.hpp"
#include "libcore/rank/interlude.hpp"
#include "libcore/rank/introduction.hpp"
#include "libcore/rank/lifecycle.hpp"
#include "libcore/rank/print_line.hpp"
#include "libcore/rank/thread.hpp"
#include "libcore/system/watcher_notice.hpp"

namespace mpitally::rank {
namespace {

std::atomic<Session*> the_session = nullptr;
std::mutex starting;
__thread bool this_thread_is_starting __attribute__((tls_model("initial-exec"))) = false;
pid_t session_process = 0;
std::atomic<void (*)(const std::string&)> after_profile = nullptr;

// One set for each thread that exists; threads started later are counted with their parent.
void count_all_threads(Session& session) {
  if (session.plan.counters.empty()) return;
  for (const pid_t tid : list_threads(::getpid())) {
    if (auto set = events::CounterSet::for_thread_family(session.plan, tid)) {
      session.totals.push_back(std::move(set));
    } else if (errno != ESRCH) {
      // A total that lacks a thread would be wrong, so there is none.
      session.totals.clear();
      count_incident(segment::Incident::uncounted_thread);
      return;
    }
  }
  const link::Counters message{.sets = static_cast<std::uint32_t>(session.totals.size())};
  for (const auto& set : session.totals) session.collector.send(message, set->descriptors());
}

void leave_parents_session() {
  const Interlude interlude;
  mode = Mode::off;
  this_thread = nullptr;
  Session* session = the_session.exchange(nullptr);
  if (session == nullptr) return;
  session->segment.disconnect();
  session->collector.drop();
  // If a thread of the parent held the lock, the lists may be half changed, and are best left.
  if (!session->mutex.try_lock()) return;
  session->totals.clear();
  for (Thread* thread : session->threads) {
    thread->counting = false;
    thread->counters.reset();
  }
  session->mutex.unlock();
}

// Returns why it failed, or nothing.
std::string join_job(Session& session) {
  const FileDescriptor segment = session.segment.create(session.settings.memory_bytes);
  if (!segment) return std::string("cannot make shared memory: ") + std::strerror(errno);
  const bool use_counter = !session.settings.system_clock && cycle_counter_fault().empty();
  session.clock = use_counter ? ClockSource::cycle_counter : ClockSource::system;
  session.plan = events::plan_events(session.settings.events);

  link::Hello hello{.launch = session.launch,
                    .settings = session.settings,
                    .plan = session.plan,
                    .clock = session.clock};
  describe_process(hello);
  hello.start = ClockAnchor::now(session.clock);
  hello.started = unix_time();
  std::string failure = session.collector.open(hello, segment.get());
  session.launch = hello.launch;
  return failure;
}

void make_session() {
  auto session = std::make_unique<Session>();
  std::vector<std::string> lines;
  session->settings = read_settings(lines);
  if (!session->settings.enabled) return;
  session->launch = link::detect_launch();
  const std::string failure = join_job(*session);
  if (!failure.empty()) lines.push_back("not profiling this job: " + failure);
  lines.insert(lines.end(), session->plan.warnings.begin(), session->plan.warnings.end());
  // Users who named no event need not hear, from every job, that there is no PMU.
  if (session->settings.events) events::explain_uncounted(session->plan, lines);
  if (session->launch.rank == 0) std::for_each(lines.begin(), lines.end(), print_line);
  if (!failure.empty()) return;

  session_process = ::getpid();
  the_session = session.release();
  ::pthread_atfork(nullptr, nullptr, leave_parents_session);
  count_all_threads(*the_session);
  mode = Mode::recording;
}

void say_farewell(Session& session, int status) {
  const link::Done done{status & 0xff, read_clock(session.clock)};
  // The program's buffered output must not wait on us: a launcher may kill us meanwhile. In glibc
  // this is the flush that `exit` is about to do, and leaves the streams usable.
  ::fcloseall();
  const auto parting = session.collector.leave(done, session.settings.wait_seconds);
  std::for_each(parting.lines.begin(), parting.lines.end(), print_line);
  if (parting.released && after_profile != nullptr) after_profile.load()(parting.output);
  if (!parting.released && session.launch.rank == 0)
    print_line(link::lost_collector_line(parting.output));

  // After a failure, no other rank may be left to print a line.
  const segment::Phase phase = session.segment.header().phase.get();
  if (!parting.released || !parting.lines.empty() || ends_in_good_order(phase, done.exit_code))
    notify(own_watcher(), Notice::profile_announced, parting.output);
}

void finish_session(int status, void* /*unused*/) {
  Session* session = the_session;
  // A child made by vfork or a raw clone ran no fork handler.
  if (session == nullptr || session_process != ::getpid()) return;
  mode = Mode::off;
  const Interlude interlude;
  try {
    say_farewell(*session, status);
  } catch (...) {
    // Out of memory. The collector sees the process end, and keeps all that it recorded.
    return;
  }
}

// A handler registered while libraries are being finalised runs after all of them, and so after any
// static destructor that ends a region or calls MPI_Finalize.
[[gnu::destructor]] void arrange_finish() {
  if (the_session != nullptr) ::on_exit(finish_session, nullptr);
}

}  // namespace

void call_after_profile(void (*function)(const std::string& path)) noexcept {
  after_profile = function;
}

Session* current_session() noexcept {
  return the_session;
}

Session* start_session() noexcept {
  // Starting allocates, and the program's allocator may itself have regions.
  if (mode == Mode::unstarted && !this_thread_is_starting) {
    const Interlude interlude;
    this_thread_is_starting = true;
    try {
      const std::lock_guard lock(starting);
      if (mode == Mode::unstarted) make_session();
      if (mode == Mode::unstarted) mode = Mode::off;
    } catch (...) {
      mode = Mode::off;
    }
    this_thread_is_starting = false;
  }
  const Mode now = mode;
  return now == Mode::recording || now == Mode::paused ? the_session.load() : nullptr;
}

}  // namespace mpitally::rank
