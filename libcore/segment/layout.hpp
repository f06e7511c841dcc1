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

namespace mpitally::segment {

inline constexpr std::uint64_t magic = 0x796c6c6174'69706d;  // "mpitally"
inline constexpr std::uint32_t version = 1;

// Records start on cache lines, so that no two threads write to one.
inline constexpr std::size_t alignment = 64;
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
  displaced_rank,    // another process had taken its place in the job
};
inline constexpr std::size_t incident_kinds = 8;

struct alignas(alignment) Header {
  std::uint64_t magic;
  std::uint32_t version;
  Shared<std::uint32_t> records;  // their ids run from 1 to this

  Shared<Phase> phase;
  // Valid from Phase::running.
  Shared<std::int32_t> world_rank;
  Shared<std::int32_t> world_size;
  char mpi_library[256];
  Shared<Ticks> running_since;
  Shared<Ticks> finalising_since;
  // Runs while MPI_Pcontrol has recording switched off.
  Stopwatch paused;

  Shared<std::int32_t> abort_code;
  Shared<Ticks> aborted_at;  // 0 unless it called MPI_Abort
  Total incidents[incident_kinds];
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
  peer,
  communicator,
  collective_sample,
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
};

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
};

// A program or library that holds call sites. Followed by its path and a zero byte.
struct ModuleRecord {
  static constexpr RecordKind kind = RecordKind::module;
  RecordHead head;
  std::uint32_t path_bytes;
};

// Bucket 0 holds empty messages, bucket b those of 2^(b-1) to 2^b - 1 bytes, the last all larger.
inline constexpr std::size_t size_buckets = 40;
constexpr std::size_t size_bucket(std::uint64_t bytes) {
  return std::min<std::size_t>(std::bit_width(bytes), size_buckets - 1);
}

// One MPI function, called from one place, in one region, by one thread. Followed, if `sized`, by
// `size_buckets` Totals that count its messages.
struct CallRecord {
  static constexpr RecordKind kind = RecordKind::call;
  RecordHead head;
  RecordId region;       // none outside all regions
  RecordId module;       // none if the caller is in no file, or in an overflow record
  std::uint64_t offset;  // the return address, as an address in the module's ELF file
  CallKind call_kind;
  bool sized;
  char function[94];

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

// Point-to-point traffic from one thread to one world rank.
struct PeerRecord {
  static constexpr RecordKind kind = RecordKind::peer;
  RecordHead head;
  std::int32_t peer;
  Total messages;
  Total bytes;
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
