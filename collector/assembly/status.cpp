// A rank's own row, where its threads were, its timeline, and what went wrong in it.
#include <algorithm>
#include <cmath>

#include "collector/assembly/assembly.hpp"
#include "libcore/segment/layout.hpp"

namespace mpitally {
namespace {

struct IncidentNote {
  const char* kind;
  const char* text;
};

// By segment::Incident.
constexpr IncidentNote incident_notes[] = {
    {"regions", "A region was ended that was not the innermost open one; that call was ignored."},
    {"regions", "A region had no name, or one of over 4,096 bytes; that call was ignored."},
    {"limit",
     "A rank's memory for measurements filled up. Later regions and call sites are in (other) "
     "rows, and later peers are left out. Raise MPITALLY_MEMORY, and any ulimit -v or -f."},
    {"limit", "Regions were nested more than 1,024 deep. The deeper ones are in an (other) row."},
    {"limit",
     "There were more communicators than are recorded. The later ones have no name or size."},
    {"events",
     "A thread's counters could not be opened or read, so its events are not counted. If there "
     "are many threads, raise the limit on open files (ulimit -n). Otherwise, name fewer events."},
    {"limit",
     "An MPI call never returned, as when an error handler leaves by longjmp. That call and its "
     "thread's later ones, up to MPI_Finalize, were missed, so MPI counts and times are too low."},
    {"collector",
     "This is one rank of a larger job. Another process, such as a helper with regions, had taken "
     "its place in that job's profile. Run helpers with MPITALLY_ENABLE=0."},
    {"limit",
     "There were more region names than are kept, so the later ones are in (other) rows. Keep "
     "step numbers out of the names, or raise MPITALLY_MEMORY."},
    {"regions",
     "An annotated range was ended on a thread that had not begun it, or ranges were nested more "
     "than 256 deep. The table annotations counts them. One that another thread had begun is timed "
     "until that thread's next range."},
    {"regions",
     "An annotated range was entered a million times and was very short, so it was muted: its "
     "calls and time stop there. The table annotations counts the later ones."},
    {"regions",
     "Another tool was set for NVTX or Kokkos, which take only one. mpitally stood aside, so their "
     "ranges are not regions here."},
    {"openmp",
     "Another OpenMP tool was present. A runtime takes only one OMPT tool, so mpitally stood aside "
     "and did not time that runtime's constructs."},
    {"gpu",
     "CUDA's kernels and copies were not measured: libcupti of CUDA 12 or 13 could not be loaded. "
     "Set MPITALLY_CUPTI to its path."},
    {"gpu",
     "CUDA's kernels and copies were not measured: CUPTI would not start. There may be no GPU "
     "driver that works with this libcupti."},
    {"gpu", "CUDA's kernels and copies were not measured: another tool was using CUPTI."},
    {"gpu",
     "CUDA's latest kernels and copies may be missing: the rank had not reached MPI_Finalize, or "
     "the program took CUPTI over."},
};
static_assert(std::size(incident_notes) == segment::incident_kinds);

double scaled(std::int64_t amount, double unit) {
  return amount < 0 ? not_measured : static_cast<double>(amount) * unit;
}

void fill_ending(RankRow& row, const pages::Status& status) {
  row.state = status.complete ? RankState::complete : RankState::partial;
  row.ending = status.ending <= Ending::vanished ? status.ending : Ending::unknown;
  row.exit_code = status.exit_code;
  row.signal = status.signal;
}

void fill_times(RankRow& row, const RankSource& source) {
  const pages::Status& status = source.status;
  row.started_at = source.started_at;
  row.seconds = source.seconds(status.now.age);
  row.mpi_seconds = source.seconds(status.mpi);
  row.startup_seconds = source.seconds(status.startup);
  row.run_seconds = source.seconds(status.now.run);
  row.shutdown_seconds =
      source.seconds(elapsed(Ticks{count(status.startup) + count(status.now.run)}, status.now.age));
  row.run_mpi_seconds = source.seconds(status.now.run_mpi);
  row.paused_seconds = source.seconds(status.paused);
  row.profiler_seconds = source.seconds(status.profiler);
  row.progressed_at = source.started_at + source.seconds(status.progressed);
  row.mpi_calls = as_count(status.now.successful_calls + status.failed_polls);
  row.failed_polls = as_count(status.failed_polls);
  row.failed_poll_seconds = source.seconds(status.failed_poll_time);
  row.bytes_sent = as_count(status.bytes_sent);
  row.bytes_received = as_count(status.bytes_received);
}

void fill_usage(RankRow& row, const ProcessUsage& usage, const pages::Scheduling& scheduling) {
  row.user_seconds = scaled(usage.user_ms, 1e-3);
  row.system_seconds = scaled(usage.system_ms, 1e-3);
  row.minor_faults = usage.minor_faults;
  row.major_faults = usage.major_faults;
  row.read_bytes = usage.read_bytes;
  row.written_bytes = usage.written_bytes;
  row.queued_seconds = scaled(scheduling.queued_ns, 1e-9);
  row.threads = scheduling.most_threads;
  row.busy_threads = scheduling.busy_threads;
  row.peak_resident_bytes = scheduling.peak_resident_bytes;
  row.peak_swapped_bytes = scheduling.peak_swapped_bytes;
  row.voluntary_switches = scheduling.voluntary_switches;
  row.involuntary_switches = scheduling.involuntary_switches;
}

void add_position(Assembly& assembly, const RankSource& source, const pages::Position& position) {
  const auto thread = static_cast<std::int32_t>(position.thread & INT32_MAX);
  const std::int32_t site = assembly.sites[position.site];
  const bool has_partners = position.sequence != 0 || position.pending != 0;
  assembly.profile.threads.edit().rows.push_back(
      {source.rank, thread, position.tid, position.ended, assembly.regions[position.region], site,
       position.in_call && site >= 0,
       site >= 0 ? source.started_at + source.seconds(position.entered) : not_measured,
       has_partners ? communicator_id(assembly, position.communicator) : -1,
       position.sequence != 0 ? as_count(position.sequence) : -1,
       static_cast<std::int32_t>(position.pending & INT32_MAX)});
  for (const pages::Wait& wait : position.waits) {
    const bool is_known = wait.peer >= any_peer && wait.peer < assembly.profile.job.ranks;
    assembly.profile.waits.edit().rows.push_back(
        {source.rank, thread, wait.kind == WaitKind::send ? WaitKind::send : WaitKind::receive,
         is_known ? wait.peer : unknown_peer, wait.tag});
  }
}

// A rank's last reading is in its status, which is sent more often than its timeline.
void end_timeline(Assembly& assembly, const RankSource& source) {
  const auto table = assembly.profile.timeline.edit();
  const RankRow& rank = assembly.profile.ranks.rows().back();
  const pages::Moment& now = source.status.now;
  const double time = source.started_at + source.seconds(now.age);
  const auto has_rows = [&] {
    return !table.rows.empty() && table.rows.back().rank == source.rank;
  };
  if (time > (has_rows() ? table.rows.back().time : source.started_at)) {
    table.rows.push_back({source.rank, time, rank.run_seconds, rank.run_mpi_seconds,
                          as_count(now.successful_calls), rank.user_seconds + rank.system_seconds,
                          now.usage.resident_bytes, rank.read_bytes, rank.written_bytes,
                          rank.paused_seconds});
    copy_run_activities(rank, table.rows.back());
    source.add_events(table.events, now.events);
  }
  // The kernel's milliseconds have travelled as ticks.
  for (auto row = table.rows.rbegin(); row != table.rows.rend() && row->rank == source.rank; ++row)
    row->cpu_seconds = std::round(row->cpu_seconds * 1e3) / 1e3;

  // A killed process takes its /proc files with it, so its last usage is of an earlier moment.
  const Ending ending = source.status.ending;
  if (!has_rows() || (ending != Ending::signaled && ending != Ending::vanished)) return;
  TimelineRow& last = table.rows.back();
  last.cpu_seconds = not_measured;
  last.resident_bytes = last.read_bytes = last.written_bytes = -1;
}

void add_notes(Assembly& assembly, const RankSource& source) {
  const pages::Status& status = source.status;
  for (std::size_t kind = 0; kind < std::min(status.incidents.size(), segment::incident_kinds);
       ++kind) {
    if (status.incidents[kind] > 0)
      assembly.note(incident_notes[kind].kind, incident_notes[kind].text, source.rank);
  }
  if (status.damaged) {
    assembly.note("damage",
                  "The program overwrote a rank's measurements, so it may have a memory fault. "
                  "The rank's values are from the last sound reading.",
                  source.rank);
  }
  if (status.misnumbered) {
    assembly.note("collector",
                  "MPI and the launcher disagree on the ranks of this job; ranks have the "
                  "launcher's numbers. Check that the launcher suits the MPI (srun --mpi=...).",
                  source.rank);
  }
}

}  // namespace

void add_status(Assembly& assembly, const RankSource& source) {
  const auto ranks = assembly.profile.ranks.edit();
  RankRow& row = ranks.rows.back();
  row.host_id = assembly.hosts[source.identity.host];
  row.pid = source.identity.pid;
  row.affinity = source.identity.affinity;
  fill_ending(row, source.status);
  fill_times(row, source);
  fill_usage(row, source.status.now.usage, source.status.scheduling);
  source.add_events(ranks.events, source.status.now.events);
  Job& job = assembly.profile.job;
  job.seconds = std::max(job.seconds, row.started_at + row.seconds);

  for (const pages::Position& position : source.status.positions)
    add_position(assembly, source, position);
  add_notes(assembly, source);
}

// The declared columns were not read at quite the instant of the status.
void settle_status(Assembly& assembly, const RankSource& source) {
  RankRow& row = assembly.profile.ranks.edit().rows.back();
  if (!std::isnan(row.suspended_seconds)) {
    row.suspended_seconds = std::min(row.suspended_seconds, row.shutdown_seconds);
    row.shutdown_seconds -= row.suspended_seconds;
  }
  row.resumed_at = std::min(row.resumed_at, row.started_at + row.seconds);
  row.suspended_at = std::min(row.suspended_at, row.resumed_at);
  auto& threads = assembly.profile.threads.edit().rows;
  for (auto each = threads.rbegin(); each != threads.rend() && each->rank == source.rank; ++each)
    each->idle = each->idle && !each->in_call;
  end_timeline(assembly, source);
}

}  // namespace mpitally
