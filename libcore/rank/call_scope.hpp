// How the wrapper libraries count and time an MPI call.
#pragma once

#include <cstdint>

#include "libcore/rank/thread_state.hpp"

namespace mpitally::rank {

struct MpiFunction {
  const char* name;  // as in C
  std::uint16_t id;  // below 2048, and different for each name
  CallKind kind;
  bool sized;  // it moves data, so its sites have a histogram of sizes
};

inline std::uint64_t call_key(const MpiFunction& function, const void* return_address) {
  return reinterpret_cast<std::uintptr_t>(return_address) << 11 | function.id;
}

// The record of a call from a new place, or an overflow record. Never null.
MPITALLY_PRIVATE_API segment::CallRecord* add_call(ThreadState& thread, const MpiFunction& function,
                                                   const void* return_address) noexcept;

// The calling thread, if a call that it makes now is to be recorded: not within another call, and
// not while recording is off or paused. Only calls of CallKind::init start the session, so a
// process that merely asks MPI_Initialized is no rank.
[[gnu::always_inline]] inline ThreadState* thread_for_call() {
  if (mode.load(std::memory_order_relaxed) != Mode::recording) return nullptr;
  ThreadState* thread = this_thread;
  if (thread == nullptr) [[unlikely]] {
    return adopt_thread();
  }
  return thread->in_call ? nullptr : thread;
}

// One recorded call:
//
//     ThreadState* thread = thread_for_call();
//     if (thread == nullptr) return next(arguments...);
//     CallScope call(*thread, function, __builtin_return_address(0));
//     const int result = next(arguments...);
//     call.stop();
//
// Until the scope ends, the thread's other MPI calls are not recorded. If an error handler throws
// past it, the call is left uncounted.
class CallScope {
 public:
  [[gnu::always_inline]] CallScope(ThreadState& thread, const MpiFunction& function,
                                   const void* return_address)
      : thread_(thread) {
    thread.in_call = true;
    record_ = thread.calls.find(call_key(function, return_address),
                                reinterpret_cast<std::uintptr_t>(thread.region));
    if (record_ == nullptr) [[unlikely]] {
      record_ = add_call(thread, function, return_address);
    }
    segment::ThreadRecord& position = *thread.record;
    position.pending_count.set(0);
    position.sequence.set(0);
    position.last_call.set(record_->head.id);
    entered_ = read_clock(thread.clock);
    position.entered.set(entered_);
    position.open_call.publish(record_->head.id);
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  [[gnu::always_inline]] ~CallScope() {
    thread_.record->open_call.set(segment::RecordId::none);
    thread_.in_call = false;
  }

  // Counts the call, and returns how long it took.
  [[gnu::always_inline]] Ticks stop() {
    const std::uint64_t ticks = count(elapsed(entered_, read_clock(thread_.clock)));
    thread_.record->open_call.set(segment::RecordId::none);
    record_->ticks.publish(record_->ticks.get() + ticks);
    if (ticks < record_->min_ticks.get()) record_->min_ticks.set(ticks);
    if (ticks > record_->max_ticks.get()) record_->max_ticks.set(ticks);
    record_->calls.publish(record_->calls.get() + 1);
    return Ticks{ticks};
  }

  ThreadState& thread() const { return thread_; }
  segment::CallRecord& record() const { return *record_; }

 private:
  ThreadState& thread_;
  segment::CallRecord* record_;
  Ticks entered_;
};

}  // namespace mpitally::rank
