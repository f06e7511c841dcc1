#include "libcore/rank/lifecycle.hpp"

#include <cstdio>

#include "libcore/rank/interlude.hpp"
#include "libcore/rank/print_line.hpp"
#include "libcore/rank/session.hpp"
#include "libcore/rank/thread_state.hpp"

namespace mpitally::rank {

using segment::Phase;

namespace {

// A process that found its rank taken has become a job by itself, though it has a launcher.
void report_if_displaced(const Session& session, int world_rank, int world_size) noexcept {
  if (world_size == 1 || !session.launch.launcher.empty()) return;
  const Interlude interlude;
  try {
    if (link::detect_launch().ranks != world_size) return;
    count_incident(segment::Incident::displaced_rank);
    print_line("rank " + std::to_string(world_rank) +
               " gets a profile of its own, since another process took its place in the job's; "
               "run helpers with MPITALLY_ENABLE=0");
  } catch (...) {
    return;
  }
}

}  // namespace

void mpi_initialising() noexcept {
  Session* session = start_session();
  if (session != nullptr && session->segment.header().phase.get() == Phase::started) {
    session->segment.header().phase.publish(Phase::initialising);
  }
}

void mpi_initialised(int world_rank, int world_size, const char* library) noexcept {
  Session* session = current_session();
  if (session == nullptr) return;
  segment::Header& header = session->segment.header();
  // With MPI's sessions a program may initialise again; its run began the first time.
  if (header.phase.get() < Phase::running) {
    report_if_displaced(*session, world_rank, world_size);
    header.world_rank.set(world_rank);
    header.world_size.set(world_size);
    std::snprintf(header.mpi_library, sizeof header.mpi_library, "%s", library);
    header.running_since.set(read_clock(session->clock));
  }
  header.phase.publish(Phase::running);
}

void mpi_finalising() noexcept {
  Session* session = current_session();
  if (session == nullptr || session->segment.header().phase.get() != Phase::running) return;
  session->segment.header().finalising_since.set(read_clock(session->clock));
  session->segment.header().phase.publish(Phase::finalising);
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

void tell_user(const char* text) noexcept {
  const Interlude interlude;
  try {
    const Session* session = current_session();
    if ((session != nullptr ? session->launch : link::detect_launch()).rank == 0) print_line(text);
  } catch (...) {
    return;  // out of memory: the job matters more than the line
  }
}

void tell_user_if_enabled(const char* text) noexcept {
  const Interlude interlude;
  try {
    std::vector<std::string> complaints;
    if (read_settings(complaints).enabled) tell_user(text);
  } catch (...) {
    return;
  }
}

void run_unprofiled(const char* reason) noexcept {
  if (mode.exchange(Mode::off) != Mode::off) tell_user_if_enabled(reason);
}

}  // namespace mpitally::rank
