// The shared-memory segment: all that a rank records, and all that its node collector reads.
//
//     Header | directory: one 32-bit entry a record | records
//
// A record is made once, filled in, and then published by writing its position into its directory
// entry. It never moves or goes. Records name each other by RecordId, their index in the directory,
// and refer only to records published before them. Plain members do not change after publication.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "libcore/segment/call_kind.hpp"
#include "libcore/segment/shared.hpp"
#include "libcore/tables/activity.hpp"

namespace mpitally::segment {

inline constexpr std::uint64_t magic = 0x796c6c6174'69706d;  // "mpitally"
inline constexpr std::uint32_t version = 6;

// Records start on cache lines, so that no two threads write to one.
inline constexpr std::size_t alignment = 64;
constexpr std::size_t aligned(std::size_t bytes) {
  return (bytes + alignment - 1) / alignment * alignment;
}
inline constexpr std::size_t max_name_bytes = 4096;
inline constexpr std::size_t max_depth = 1024;
inline constexpr char overflow_name[] = "(other)";

enum class RecordId : std::uint32_t { none = 0 };

// How far a rank has come. Each phase has its time in the header.
enum class Phase : std::uint32_t { started, initialising, running, finalising, finalised };

constexpr bool ends_in_good_order(Phase phase, int exit_code) {
  return phase == Phase::finalised || (phase == Phase::started && exit_code == 0);
}

// Things that went wrong in a rank, counted for the report.
enum class Incident : std::uint32_t {
  mismatched_end,
  bad_name,
  memory_full,
  too_deep,
  too_many_communicators,
  uncounted_thread,  // its counters could not be opened
  abandoned_call,    // it reached MPI_Finalize with another call open
  displaced_rank,    // another process had taken its place; only in older journals
  too_many_regions,
  unbalanced_range,
  muted_range,
  other_annotation_tool,
  other_openmp_tool,
  no_cupti,
  no_cuda_driver,
  other_cupti_tool,
  cupti_records_missing,
};
inline constexpr std::size_t incident_kinds = 17;

struct alignas(alignment) Header {
  std::uint64_t magic;
  std::uint32_t version;
  Shared<std::uint32_t> records;  // their ids run from 1 to this

  Shared<Phase> phase;
  // Valid from Phase::running.
  Shared<std::int32_t> world_rank;
  Shared<std::int32_t> world_size;
  Shared<std::uint32_t> concurrent;  // it has MPI_THREAD_MULTIPLE
  char mpi_library[256];
  Shared<Ticks> running_since;
  Shared<Ticks> finalising_since;
  // Runs while MPI_Pcontrol has recording switched off.
  Stopwatch paused;
  Shared<std::uint32_t> measured_activities;  // a bit for each that a loaded probe times

  Shared<std::int32_t> abort_code;
  Shared<Ticks> aborted_at;  // 0 unless it called MPI_Abort
  Total incidents[incident_kinds];
  Total own_read_bytes;  // of counters, which the kernel takes for the program's I/O
};

constexpr std::size_t directory_entries(std::size_t segment_bytes) {
  return segment_bytes / alignment;
}
// A directory entry is a record's position in units of `alignment`; 0 until it is published.
using DirectoryEntry = Shared<std::uint32_t>;
inline constexpr std::size_t directory_offset = sizeof(Header);

enum class RecordKind : std::uint32_t {
  thread = 1,
  region,
  module,
  call,
  communicator,
  collective_sample,
  table,
  row,
  stack,
  ring,
  io_thread,
};

// The start of every record.
struct RecordHead {
  RecordKind kind;
  std::uint32_t bytes;  // with what follows the structure
  RecordId id;
  RecordId thread;  // the ThreadRecord of its writer, where it has only one
};

// The elements that follow a record's structure.
template <class Element, class Record>
Element* tail(Record* record, std::size_t skipped_bytes = 0) {
  auto* end = reinterpret_cast<const std::byte*>(record + 1) + skipped_bytes;
  return reinterpret_cast<Element*>(const_cast<std::byte*>(end));
}

struct SharedReading {
  Total value;
  Total enabled_ns;
  Total running_ns;
};

// A message that the open call may be waiting for.
struct PendingMessage {
  Shared<std::int32_t> peer;  // a world rank, any_peer or unknown_peer
  Shared<std::int32_t> tag;
  Shared<WaitKind> kind;
};
inline constexpr std::size_t max_pending = 8;

// A thread's stopwatches at one instant.
struct ThreadMark {
  Shared<Ticks> life;
  Shared<Ticks> activities[probed_activities];
};

// Followed by `counters` SharedReadings: what the profiler's own slow paths have counted on this
// thread. It is taken off every reading, so that a region shows only the program's events.
struct ThreadRecord {
  static constexpr RecordKind kind = RecordKind::thread;
  RecordHead head;
  std::uint16_t counters;
  std::uint32_t number;  // 0 is the process's main thread
  Shared<std::int32_t> tid;

  // The call that the thread is in, or none; published after `entered`, and cleared before the
  // call's totals grow, so that a reader who takes the totals first counts nothing twice.
  Shared<RecordId> open_call;
  Shared<RecordId> last_call;  // the latest to be entered
  Shared<Ticks> entered;

  // What `last_call` waits for; in a run of failed polls, one of those of the last microseconds.
  Shared<std::uint64_t> communicator;
  Shared<std::uint64_t> sequence;       // of a collective on `communicator`, from 1
  Shared<std::uint32_t> pending_count;  // may exceed max_pending
  PendingMessage pending[max_pending];

  Shared<std::uint32_t> ended;
  Shared<std::uint32_t> uncounted;  // its counters failed, so its regions' values mean nothing
  Shared<Ticks> region_cost;        // of one begin and end on this thread, as measured
  Shared<Ticks> clock_cost;         // of two readings of the clock
  Total own_ticks;                  // spent on making records, and on names that get none

  Stopwatch life;                           // runs while a thread has this record
  Stopwatch activities[probed_activities];  // at most one runs
  ThreadMark run_start;                     // valid from Phase::running
  ThreadMark run_end;                       // valid from Phase::finalising

  // Equals `entered` while MPI deals with an error in that call, which a handler may leave by a
  // jump.
  Shared<Ticks> erring_call;
};

// A thread that has used a file while it had no ThreadRecord.
struct IoThreadRecord {
  static constexpr RecordKind kind = RecordKind::io_thread;
  RecordHead head;
  std::int32_t tid;
  Stopwatch io;  // stands still outside the run
  Total own_ticks;
};
inline constexpr std::size_t max_io_threads = 1024;

struct RegionCounter {
  SharedReading total;     // over the instances that have ended
  SharedReading boundary;  // at the latest begin or end
};

// Followed by `counters` RegionCounters, and then by the name and a zero byte.
struct RegionRecord {
  static constexpr RecordKind kind = RecordKind::region;
  RecordHead head;
  RecordId parent;  // none at the top
  std::uint16_t counters;
  std::uint16_t name_bytes;
  Total calls;  // counted at begin
  // Started after the counters' boundaries are written, and stopped before their totals grow.
  Stopwatch time;
  Stopwatch activities[probed_activities];  // begun while it was the innermost
};

// A program or library that holds call sites. Followed by its path and a zero byte.
struct ModuleRecord {
  static constexpr RecordKind kind = RecordKind::module;
  RecordHead head;
  std::uint32_t path_bytes;
  std::int64_t modified_ns;  // the time stamp of its file, or 0 if that is not known
};

struct StackFrame {
  RecordId module;       // none if the code is in no file
  std::uint64_t offset;  // the return address, as an address in the module's ELF file

  friend bool operator==(const StackFrame&, const StackFrame&) = default;
};
inline constexpr std::size_t max_frames = 256;

// A call path, which any thread may use. Followed by its StackFrames, the innermost first.
struct alignas(StackFrame) StackRecord {
  static constexpr RecordKind kind = RecordKind::stack;
  RecordHead head;
  RecordId team;  // for a thread in a team, the path on which that was started
  std::uint16_t frames;
  std::uint16_t truncated;  // it does not reach its thread's start
};

// Bucket 0 holds empty messages, bucket b those of 2^(b-1) to 2^b - 1 bytes, the last all larger.
inline constexpr std::size_t size_buckets = 40;
constexpr std::size_t size_bucket(std::uint64_t bytes) {
  return std::min<std::size_t>(std::bit_width(bytes), size_buckets - 1);
}

// One MPI function, called on one path, in one region, by one thread. Followed, if `sized`, by
// `size_buckets` Totals that count its messages.
struct CallRecord {
  static constexpr RecordKind kind = RecordKind::call;
  RecordHead head;
  RecordId region;       // none outside all regions
  RecordId module;       // none if the caller is in no file, or in an overflow record
  std::uint64_t offset;  // the return address, as an address in the module's ELF file
  RecordId stack;        // none for all of the place's paths that have no record of their own
  CallKind call_kind;
  bool sized;
  char function[90];

  Total calls;  // that returned
  Total ticks;
  Total min_ticks;  // UINT64_MAX before the first
  Total max_ticks;
  Total bytes_sent;
  Total bytes_received;
  Total failed_polls;  // included in `calls`
  Total failed_poll_ticks;
};
static_assert(offsetof(CallRecord, calls) % alignment == 0);

// One thread's part of a rank::Tally. Followed by the table's declaration.
struct TableRecord {
  static constexpr RecordKind kind = RecordKind::table;
  RecordHead head;
  std::uint32_t declaration_bytes;
  Shared<std::uint32_t> overflowed;  // it has used up its share of the segment
};

// Followed by a Total for each column of its table that is not a key, and then by the text key.
struct alignas(Total) RowRecord {
  static constexpr RecordKind kind = RecordKind::row;
  RecordHead head;
  RecordId table;
  RecordId region;
  std::int32_t number;
  std::uint32_t text_bytes;
  RecordId stack;
};

struct CommunicatorRecord {
  static constexpr RecordKind kind = RecordKind::communicator;
  RecordHead head;
  std::uint64_t id;   // the same on all its members; never 0
  std::int32_t size;  // of an intercommunicator, both groups together
  std::int32_t rank;
  Total collectives;  // entered so far
  char name[128];     // may be rewritten, so a reader must supply the final zero
};

// One instance of a synchronising collective.
struct CollectiveSample {
  Shared<std::uint64_t> communicator;
  Shared<std::uint64_t> sequence;
  Shared<Ticks> duration;
  Shared<RecordId> call;
  // Slots are rewritten when the sample is thinned. One is whole if this equals `sample_check`.
  Shared<std::uint32_t> check;
};

constexpr std::uint32_t sample_check(std::uint64_t communicator, std::uint64_t sequence,
                                     Ticks duration, RecordId call) {
  const std::uint64_t sum =
      communicator + 3 * sequence + 5 * count(duration) + 7 * static_cast<std::uint64_t>(call);
  return static_cast<std::uint32_t>(sum * 0x9e3779b97f4a7c15 >> 32) | 1;
}

// A thread's sample of collectives. Followed by `capacity` CollectiveSamples.
struct CollectiveSampleRecord {
  static constexpr RecordKind kind = RecordKind::collective_sample;
  RecordHead head;
  std::uint32_t capacity;
  Shared<std::uint32_t> used;
};

}  // namespace mpitally::segment
