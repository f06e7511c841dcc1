// How the wrapper libraries count and time an MPI call.
#pragma once

#include <cstdint>

#include "libcore/rank/mpi_function.hpp"
#include "libcore/rank/thread_state.hpp"

namespace mpitally::rank {

inline std::uint64_t call_key(const MpiFunction& function, const void* return_address) {
  return reinterpret_cast<std::uintptr_t>(return_address) << 11 | function.id;
}

// The record of a call from a new place, or an overflow record. Never null.
MPITALLY_PRIVATE_API segment::CallRecord* add_call(ThreadState& thread, const MpiFunction& function,
                                                   const void* return_address) noexcept;

[[gnu::always_inline]] inline segment::CallRecord& call_record(ThreadState& thread,
                                                               const MpiFunction& function,
                                                               const void* return_address) {
  segment::CallRecord* record = thread.calls.find(call_key(function, return_address),
                                                  reinterpret_cast<std::uintptr_t>(thread.region));
  if (record == nullptr) [[unlikely]] {
    record = add_call(thread, function, return_address);
  }
  return *record;
}

// One recorded call:
//
//     CallScope call(thread, call_record(thread, function, __builtin_return_address(0)));
//     ... say in the ThreadRecord what it waits for ...
//     call.start();
//     const int result = next(arguments...);
//     call.stop();
//
// Until the scope ends, the thread's other MPI calls are not recorded. If an error handler throws
// past it, the call is left uncounted.
class CallScope {
 public:
  [[gnu::always_inline]] CallScope(ThreadState& thread, segment::CallRecord& record)
      : thread_(thread), record_(&record) {
    thread.in_call = true;
    segment::ThreadRecord& position = *thread.record;
    position.pending_count.set(0);
    position.sequence.set(0);
    position.last_call.set(record.head.id);
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  [[gnu::always_inline]] ~CallScope() {
    thread_.record->open_call.set(segment::RecordId::none);
    thread_.in_call = false;
  }

  [[gnu::always_inline]] void start() {
    segment::ThreadRecord& position = *thread_.record;
    entered_ = read_clock(thread_.clock);
    position.entered.set(entered_);
    position.open_call.publish(record_->head.id);
  }

  // Counts the call, and returns how long it took.
  [[gnu::always_inline]] Ticks stop() {
    const std::uint64_t ticks = count(elapsed(entered_, read_clock(thread_.clock)));
    thread_.record->open_call.set(segment::RecordId::none);
    record_->ticks.publish(record_->ticks.get() + ticks);
    if (ticks < record_->min_ticks.get()) [[unlikely]] {
      record_->min_ticks.set(ticks);
    }
    if (ticks > record_->max_ticks.get()) [[unlikely]] {
      record_->max_ticks.set(ticks);
    }
    record_->calls.publish(record_->calls.get() + 1);
    return Ticks{ticks};
  }

  Ticks entered() const { return entered_; }
  ThreadState& thread() const { return thread_; }
  segment::CallRecord& record() const { return *record_; }

 private:
  ThreadState& thread_;
  segment::CallRecord* record_;
  Ticks entered_{};
};

}  // namespace mpitally::rank
