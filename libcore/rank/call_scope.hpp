// How the wrapper libraries count and time an MPI call.
#pragma once

#include <algorithm>
#include <cstdint>

#include "libcore/rank/call_paths.hpp"
#include "libcore/rank/mpi_function.hpp"
#include "libcore/rank/thread_state.hpp"

namespace mpitally::rank {

// A place is a CallPath, or else a return address.
inline std::uint64_t call_key(const MpiFunction& function, const void* place) {
  return reinterpret_cast<std::uintptr_t>(place) << 11 | function.id;
}

// The record of a call from a new place, or an overflow record. Never null.
MPITALLY_PRIVATE_API segment::CallRecord* add_call(ThreadState& thread, const MpiFunction& function,
                                                   const void* return_address) noexcept;

// Null for a call from a new place.
[[gnu::always_inline]] inline segment::CallRecord* find_call(const ThreadState& thread,
                                                             const MpiFunction& function,
                                                             const void* place) {
  return thread.calls.find(call_key(function, place),
                           reinterpret_cast<std::uintptr_t>(thread.region));
}

[[gnu::always_inline]] inline segment::CallRecord& call_record(ThreadState& thread,
                                                               const MpiFunction& function,
                                                               const void* return_address) {
  segment::CallRecord* record = find_call(thread, function, return_address);
  if (record == nullptr) [[unlikely]] {
    record = add_call(thread, function, return_address);
  }
  return *record;
}

// The record of a call on its path, or else that of its return address.
MPITALLY_PRIVATE_API segment::CallRecord& path_record(ThreadState& thread,
                                                      const MpiFunction& function,
                                                      const Caller& caller) noexcept;

// Of the path that ends with this step, or null if it has no record yet.
MPITALLY_PRIVATE_API segment::CallRecord* find_and_note_call(const ThreadState& thread,
                                                             const MpiFunction& function,
                                                             const Step& end) noexcept;

// As path_record, or null unless all is known already. Beside each path is a note of its latest
// record, with the function and region that this was for.
[[gnu::always_inline]] inline segment::CallRecord* find_path_record(const ThreadState& thread,
                                                                    const MpiFunction& function,
                                                                    const Caller& caller) {
  if (!thread.has_paths) [[unlikely]] {
    return find_call(thread, function, caller.address);
  }
  const Step* end = thread.paths.find(caller);
  if (end == nullptr) return nullptr;
  const Step& note = PathCache::note_at(*end);
  if (note.code != call_key(function, thread.region) || thread.team_path != nullptr) [[unlikely]] {
    return find_and_note_call(thread, function, *end);
  }
  if (note.value == 0) __builtin_unreachable();
  return reinterpret_cast<segment::CallRecord*>(note.value);  // NOLINT(performance-no-int-to-ptr)
}

// One recorded call:
//
//     CallScope call(thread, path_record(thread, function, caller), thread.clock);
//     ... say in the ThreadRecord what it waits for ...
//     call.start();
//     const int result = next(arguments...);
//     call.stop();
//
// Until the scope ends, the thread's other MPI calls are not recorded. If an error handler throws
// past it, the call is left uncounted.
class CallScope {
 public:
  [[gnu::always_inline]] CallScope(ThreadState& thread, segment::CallRecord& record,
                                   ClockSource clock)
      : thread_(thread), record_(&record), clock_(clock) {
    thread.in_call = true;
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  [[gnu::always_inline]] ~CallScope() {
    if (open_) thread_.record->open_call.set(segment::RecordId::none);
    thread_.in_call = false;
  }

  [[gnu::always_inline]] void start() {
    segment::ThreadRecord& position = *thread_.record;
    const segment::RecordId id = record_->head.id;
    position.last_call.set(id);
    entered_ = read_clock(clock_);
    position.entered.set(entered_);
    position.open_call.publish(id);
    open_ = true;
  }

  // Counts the call, and returns how long it took.
  [[gnu::always_inline]] Ticks stop() {
    std::uint64_t ticks = count(read_clock(clock_)) - count(entered_);
    thread_.record->open_call.set(segment::RecordId::none);
    open_ = false;
    if (ticks > record_->max_ticks.get()) [[unlikely]] {
      // The difference has wrapped round if the thread moved to a core whose counter is behind.
      if (static_cast<std::int64_t>(ticks) < 0) ticks = 0;
      record_->max_ticks.set(std::max(ticks, record_->max_ticks.get()));
    }
    if (ticks < record_->min_ticks.get()) [[unlikely]] {
      record_->min_ticks.set(ticks);
    }
    thread_.mpi_ticks += ticks;
    record_->ticks.publish(record_->ticks.get() + ticks);
    record_->calls.publish(record_->calls.get() + 1);
    return Ticks{ticks};
  }

  Ticks entered() const { return entered_; }
  ThreadState& thread() const { return thread_; }
  segment::CallRecord& record() const { return *record_; }

 private:
  ThreadState& thread_;
  segment::CallRecord* record_;
  ClockSource clock_;
  bool open_ = false;
  Ticks entered_{};
};

}  // namespace mpitally::rank
