#include "libcore/rank/lifecycle.hpp"

#include <cstdio>

#include "libcore/rank/crash_handler.hpp"
#include "libcore/rank/cuda_probe.hpp"
#include "libcore/rank/file_probe.hpp"
#include "libcore/rank/interlude.hpp"
#include "libcore/rank/last_words.hpp"
#include "libcore/rank/mpi_errors.hpp"
#include "libcore/rank/print_line.hpp"
#include "libcore/rank/run_edges.hpp"
#include "libcore/rank/session.hpp"
#include "libcore/rank/thread_state.hpp"
#include "libcore/system/watcher_notice.hpp"

namespace mpitally::rank {

using segment::Phase;

void mpi_initialising() noexcept {
  Session* session = start_session(Occasion::mpi_init);
  if (session != nullptr && session->segment.header().phase.get() == Phase::started) {
    session->segment.header().phase.publish(Phase::initialising);
    if (ThreadState* thread = adopt_thread()) start_file_probe(*thread);
  }
}

void mpi_initialised(int world_rank, int world_size, const char* library,
                     bool concurrent) noexcept {
  Session* session = current_session();
  if (session == nullptr) return;
  segment::Header& header = session->segment.header();
  // With MPI's sessions a program may initialise again; its run began the first time.
  if (header.phase.get() < Phase::running) {
    if (!confirm_session(*session, world_rank, world_size)) return;
    if (world_rank == 0) notify(own_watcher(run_watcher_variable), Notice::reached_mpi);
    notify(own_watcher(), Notice::profile_expected);
    header.world_rank.set(world_rank);
    header.world_size.set(world_size);
    header.concurrent.set(concurrent ? 1 : 0);
    std::snprintf(header.mpi_library, sizeof header.mpi_library, "%s", library);
    if (probes.has(Probe::stacks)) watch_for_mpi_errors();
    if (session->settings.cupti && probes.has(Probe::gpu))
      start_cuda_probe(*session->settings.cupti);
    if (session->settings.crash_stack) catch_crashes();
    mark_run_edge(*session, RunEdge::start);
    header.running_since.set(read_clock(session->clock));
  }
  header.phase.publish(Phase::running);
}

void mpi_finalising() noexcept {
  Session* session = current_session();
  if (session == nullptr || session->segment.header().phase.get() != Phase::running) return;
  mark_run_edge(*session, RunEdge::end);
  session->segment.header().finalising_since.set(read_clock(session->clock));
  session->segment.header().phase.publish(Phase::finalising);
  finish_cuda_probe();
  const Interlude interlude;
  try {
    session->collector.announce_finalising();
  } catch (...) {
    return;  // out of memory: the file then takes a little longer
  }
}

void mpi_finalised() noexcept {
  Session* session = current_session();
  if (session == nullptr || session->segment.header().phase.get() != Phase::finalising) return;
  session->segment.header().phase.publish(Phase::finalised);
}

void mpi_aborting(int code) noexcept {
  Session* session = current_session();
  if (session == nullptr || session->segment.header().aborted_at.get() != Ticks{}) return;
  session->segment.header().abort_code.set(code);
  session->segment.header().aborted_at.publish(read_clock(session->clock));
  say_last_words(0);
  const Interlude interlude;
  try {
    session->collector.announce_abort();
  } catch (...) {
    return;  // out of memory: the collector reads the rank once it has gone, if it can
  }
}

void set_paused(bool paused) noexcept {
  Session* session = current_session();
  if (session == nullptr) return;
  const std::lock_guard lock(session->mutex);
  Mode expected = paused ? Mode::recording : Mode::paused;
  if (!mode.compare_exchange_strong(expected, paused ? Mode::paused : Mode::recording)) return;
  segment::Stopwatch& time = session->segment.header().paused;
  const Ticks now = read_clock(session->clock);
  paused ? time.start(now) : time.stop(now);
}

void count_incident(segment::Incident incident) noexcept {
  if (Session* session = current_session()) {
    session->segment.header().incidents[static_cast<std::size_t>(incident)].add_atomically(1);
  }
}

namespace {

constinit std::atomic<std::uint32_t> early_incidents{0};

}  // namespace

void count_early_incident(segment::Incident incident) noexcept {
  early_incidents |= 1U << static_cast<unsigned>(incident);
  publish_early_incidents();
}

void publish_early_incidents() noexcept {
  const std::uint32_t kinds = current_session() != nullptr ? early_incidents.exchange(0) : 0;
  for (std::uint32_t kind = 0; kind < segment::incident_kinds; ++kind) {
    if ((kinds >> kind & 1) != 0) count_incident(segment::Incident{kind});
  }
}

namespace {

bool speaks_for_job() {
  const Session* session = current_session();
  const bool has_place = session != nullptr && !session->hello.launch.launcher.empty();
  return has_place ? session->hello.launch.rank == 0 : link::read_launcher_signs().is_first();
}

}  // namespace

void tell_user(const char* text) noexcept {
  const Interlude interlude;
  try {
    if (speaks_for_job()) print_line(text);
  } catch (...) {
    return;  // out of memory: the job matters more than the line
  }
}

void tell_user_if_enabled(const char* text) noexcept {
  const Interlude interlude;
  try {
    std::vector<std::string> complaints;
    if (!read_settings(complaints).enabled || !speaks_for_job()) return;
    print_line(text);
    notify(own_watcher(run_watcher_variable), Notice::cause_told);
  } catch (...) {
    return;
  }
}

void run_unprofiled(const char* reason) noexcept {
  if (mode.exchange(Mode::off) != Mode::off) tell_user_if_enabled(reason);
}

}  // namespace mpitally::rank
