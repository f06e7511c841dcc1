// What the hot paths know of the thread that they run on.
#pragma once

#include <atomic>
#include <cstdint>

#include "libcore/clock/clock.hpp"
#include "libcore/rank/pair_table.hpp"
#include "libcore/rank/private_api.hpp"
#include "libcore/segment/layout.hpp"

namespace mpitally::rank {

// The private side of a RegionRecord.
struct RegionNode {
  segment::RegionRecord* record = nullptr;  // null for the top of the tree
  RegionNode* parent = nullptr;
  // Null for the top and for an overflow region: neither can be ended by matching its name.
  const char* name = nullptr;
  std::uint32_t depth = 0;
  // Programs repeat themselves, so the region that came next last time is the first guess.
  RegionNode* after_begin = nullptr;
  RegionNode* after_end = nullptr;
  RegionNode* overflow = nullptr;  // the child that stands for all that found no room
};

struct ThreadState {
  RegionNode* region = nullptr;  // the innermost that is open
  RegionNode** guess = nullptr;  // where the guess at its next child is kept
  segment::ThreadRecord* record = nullptr;
  ClockSource clock = ClockSource::system;
  bool in_call = false;
  bool counting = false;  // regions read counters
  // While it polls in vain: when its ThreadRecord is next to be told what for. Otherwise 0.
  Ticks describe_poll_at{};
  PairTable<segment::CallRecord> calls;
  // For the wrapper library's own state. It stays with this object, which outlives its thread and
  // may be given to a later one.
  void* wrapper_state = nullptr;
};

enum class Mode : std::uint8_t {
  unstarted,
  recording,
  paused,  // by MPI_Pcontrol: regions are recorded, calls are not
  off,     // disabled, failed to start, finished, or in a forked child
};

extern MPITALLY_PRIVATE_API std::atomic<Mode> mode;

// Null until the thread first records something. Initial-exec, since the default model calls into
// the loader on every access.
extern MPITALLY_PRIVATE_API __thread ThreadState* this_thread
    __attribute__((tls_model("initial-exec")));

// Starts the session and sets up `this_thread`, as far as needed. Null if nothing is recorded.
MPITALLY_PRIVATE_API ThreadState* adopt_thread() noexcept;

}  // namespace mpitally::rank
