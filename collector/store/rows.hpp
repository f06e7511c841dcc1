// The rows of a profile's tables. docs/file-format.md describes them for users.
//
// A double that was not measured is NaN, and such an integer is -1. A `time` or `..._at` is in
// seconds since Job::started. Tables with a `rank` are sorted by it. An id is the index of a row in
// the table that defines it, and -1 means none.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "libcore/segment/call_kind.hpp"

namespace mpitally {

inline constexpr double not_measured = std::numeric_limits<double>::quiet_NaN();

struct Job {
  std::string id;  // the launcher's or scheduler's name for the job step
  std::string launcher;
  std::string program;  // of the lowest rank, as are the next three
  std::string command;
  std::string working_folder;
  std::string mpi_library;  // empty without MPI
  std::string mpitally_version;
  std::int32_t ranks = 0;
  double started = 0;  // seconds since 1970
  double seconds = 0;  // until the last reading of any rank
  // The most that a rank whose collector was killed may have lost.
  double snapshot_seconds = 0;
  bool complete = false;  // every rank is
  bool live = false;      // read from the journal of a job that is still running; never stored
};

struct VariableRow {
  std::string name;
  std::string value;
};

// Something that the reader of a profile should know, as a sentence.
struct NoteRow {
  std::string kind;  // limit, regions, events, sampling, damage or collector
  std::string text;
  std::int32_t ranks = 0;  // how many it concerns
  std::int32_t first_rank = -1;
};

struct HostRow {
  std::string name;
  std::string cpu;
  std::string kernel;
  std::int32_t cpus = -1;
  std::int32_t cores = -1;
  std::int64_t memory_bytes = -1;
};

// An event that was asked for. Row i describes column i of every table's event values.
struct EventRow {
  std::string name;     // as the user gave it
  std::string meaning;  // the same for every spelling: PAPI_TOT_INS, page-faults
  std::string unit;
  std::string definition;
  bool measured = false;  // on any rank
  std::string reason;     // why not, or a caveat
};

enum class RankState : std::uint8_t { missing, partial, complete };

enum class Ending : std::uint8_t {
  unknown,   // running at the last reading: the job is live, or its collector was lost
  exited,    // with `exit_code`, whether or not MPI was finalised
  aborted,   // called MPI_Abort with `exit_code`
  signaled,  // by `signal`
  vanished,  // ended without running exit handlers, and the kernel did not say how
};

// One for every rank of the job, so that the index is the rank. Event values cover all its threads.
struct RankRow {
  std::int32_t rank = 0;
  std::int32_t host_id = -1;
  RankState state = RankState::missing;
  Ending ending = Ending::unknown;
  std::int32_t exit_code = -1;
  std::int32_t signal = -1;
  std::int32_t pid = -1;
  std::string program;
  std::string affinity;  // the CPUs that its threads may use, as "0-3,8"

  double started_at = not_measured;   // its first region or MPI_Init
  double seconds = not_measured;      // from then to its end or last reading
  double mpi_seconds = not_measured;  // in all calls of all threads, MPI_Init included
  // `seconds` is the sum of the next three. Without MPI it is all `run_seconds`.
  double startup_seconds = not_measured;   // until MPI_Init returned
  double run_seconds = not_measured;       // until MPI_Finalize was called
  double shutdown_seconds = not_measured;  // the rest
  double run_mpi_seconds = not_measured;   // of `run_seconds`, by the thread most in MPI
  double paused_seconds = not_measured;    // with calls unrecorded, by MPI_Pcontrol
  double profiler_seconds = not_measured;  // an estimate: calls times their measured cost
  // The first reading that showed its final number of successful MPI calls.
  double progressed_at = not_measured;

  std::int64_t mpi_calls = -1;
  std::int64_t failed_polls = -1;
  double failed_poll_seconds = not_measured;
  std::int64_t bytes_sent = -1;
  std::int64_t bytes_received = -1;

  // From /proc, since `started_at`.
  double user_seconds = not_measured;
  double system_seconds = not_measured;
  double queued_seconds = not_measured;  // ready to run but waiting for a CPU, over all threads
  std::int32_t threads = -1;             // the most seen at once
  std::int32_t busy_threads = -1;        // those that ran or were queued for a quarter of the time
  std::int64_t peak_resident_bytes = -1;
  std::int64_t peak_swapped_bytes = -1;
  std::int64_t minor_faults = -1;
  std::int64_t major_faults = -1;
  std::int64_t voluntary_switches = -1;
  std::int64_t involuntary_switches = -1;
  std::int64_t read_bytes = -1;  // by system calls, so pipes and cached files too
  std::int64_t written_bytes = -1;
};

// Where a thread that has used regions or MPI was at its rank's last reading.
struct ThreadRow {
  std::int32_t rank = 0;
  std::int32_t thread = 0;
  std::int32_t tid = -1;
  bool ended = false;
  std::int32_t region_id = -1;  // the innermost open one
  std::int32_t site_id = -1;    // the call that it is in, or else the last that it made
  bool in_call = false;
  double entered_at = not_measured;  // that call
  std::int32_t communicator_id = -1;
  std::int64_t sequence = -1;  // of the call among the communicator's collectives, from 1
  std::int32_t pending = 0;    // messages that it may wait for; `waits` has the first eight
};

// A message that the call of a ThreadRow may be waiting for. Of several, some may have completed.
struct WaitRow {
  std::int32_t rank = 0;
  std::int32_t thread = 0;
  WaitKind kind = WaitKind::receive;
  std::int32_t peer = any_peer;
  std::int32_t tag = any_tag;
};

// Defines a region_id. Sorted depth first, with siblings by name.
struct PathRow {
  std::int32_t region_id = 0;
  std::int32_t parent_region_id = -1;
  std::int32_t depth = 0;
  std::string region;
  std::string path;
};

// Defines a site_id: one MPI function, called from one place.
struct SiteRow {
  std::int32_t site_id = 0;
  std::string function;
  CallKind kind = CallKind::other;
  std::string site;  // "solve at cg.c:212", "solve in app+0x1a2b" or "app+0x1a2b"
  std::string caller;
  std::string file;
  std::int32_t line = -1;
  std::string module;
  std::int64_t offset = -1;
};

// Times and event values include the region's children, and cover this one thread.
struct RegionRow {
  std::int32_t rank = 0;
  std::int32_t thread = 0;
  std::int32_t region_id = 0;
  bool open = false;  // at the last reading, up to which it is counted
  std::int64_t calls = 0;
  double seconds = 0;
  double self_seconds = 0;  // outside child regions; MPI calls made directly are part of it
  double mpi_seconds = 0;
};

struct MpiRow {
  std::int32_t rank = 0;
  std::int32_t thread = 0;
  std::int32_t region_id = -1;
  std::int32_t site_id = 0;
  std::int64_t calls = 0;  // that returned
  double seconds = 0;      // with that of a call that has not
  double min_seconds = not_measured;
  double max_seconds = not_measured;
  std::int64_t bytes_sent = 0;
  std::int64_t bytes_received = 0;
  std::int64_t failed_polls = 0;
  double failed_poll_seconds = 0;
};

// Over all ranks: the messages of `least_bytes` up to, but not including, twice that.
struct MessageSizeRow {
  std::int32_t region_id = -1;
  std::int32_t site_id = 0;
  std::int64_t least_bytes = 0;
  std::int64_t messages = 0;
};

struct PeerRow {
  std::int32_t rank = 0;
  std::int32_t peer = 0;
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
};

// Defines a communicator_id.
struct CommunicatorRow {
  std::int32_t communicator_id = 0;
  std::string key;  // the hash on which its members agree, in hexadecimal
  std::string name;
  std::int32_t size = -1;
};

struct MemberRow {
  std::int32_t rank = 0;
  std::int32_t communicator_id = 0;
  std::int32_t communicator_rank = 0;
  std::int64_t collectives = 0;  // entered so far
};

// One rank's time in one instance of a synchronising collective. Ranks thin their samples by the
// same hash, but not all equally far, so an instance may lack some of its members.
struct CollectiveRow {
  std::int32_t rank = 0;
  std::int32_t communicator_id = 0;
  std::int64_t sequence = 0;
  std::int32_t region_id = -1;
  std::int32_t site_id = 0;
  double seconds = 0;
};

// A reading of a rank. All but `resident_bytes` are totals since it started, event values too.
struct TimelineRow {
  std::int32_t rank = 0;
  double time = 0;
  double run_seconds = 0;
  double run_mpi_seconds = 0;
  std::int64_t mpi_calls = 0;  // without failed polls
  double cpu_seconds = not_measured;
  std::int64_t resident_bytes = -1;
  std::int64_t read_bytes = -1;
  std::int64_t written_bytes = -1;
};

// A value over the ranks that have it.
struct Spread {
  double min = not_measured;
  double mean = not_measured;
  double max = not_measured;
  double deviation = not_measured;  // of the population
  std::int32_t max_rank = -1;
};

// One for each region_id. A rank's time is that of its thread that spent longest in the region;
// calls and event values are sums over all threads and ranks.
struct RegionSummaryRow {
  std::int32_t region_id = 0;
  std::int32_t ranks = 0;    // that entered it
  std::int32_t threads = 0;  // the most on any rank
  bool main_thread_only = true;
  std::int32_t open_ranks = 0;
  std::int64_t calls = 0;
  Spread seconds;
  Spread self_seconds;
  Spread mpi_seconds;
  Spread useful_seconds;                      // outside MPI
  double host_useful_seconds = not_measured;  // the largest mean of a host's ranks
};

// Sums over the ranks that made the calls; `seconds` spreads each rank's sum over its threads.
struct CallTotals {
  std::int32_t ranks = 0;
  std::int64_t calls = 0;
  std::int64_t bytes_sent = 0;
  std::int64_t bytes_received = 0;
  std::int64_t failed_polls = 0;
  double failed_poll_seconds = 0;
  Spread seconds;
};

struct MpiSummaryRow {
  std::string function;
  CallKind kind = CallKind::other;
  CallTotals totals;
};

struct SiteSummaryRow {
  std::int32_t region_id = -1;
  std::int32_t site_id = 0;
  CallTotals totals;
};

}  // namespace mpitally
