// What a rule works with. All of it is inlined, so that a Call lives in registers.
#pragma once

#include <cstdint>
#include <mutex>

#include "libcore/rank/call_scope.hpp"
#include "pmpi/arguments.hpp"
#include "pmpi/requests.hpp"
#include "pmpi/wrapper_thread.hpp"

namespace mpitally::pmpi {

// Adds to a total that, if `shared`, other threads may add to at once.
[[gnu::always_inline]] inline void add_to(segment::Total& total, std::uint64_t amount,
                                          bool shared) {
  if (shared) {
    total.add_atomically(amount);
  } else {
    total.add(amount);
  }
}

[[gnu::always_inline]] inline void count_size(segment::CallRecord& site, std::uint64_t bytes,
                                              bool shared) {
  if (!site.sized) return;
  add_to(segment::tail<segment::Total>(&site)[segment::size_bucket(bytes)], 1, shared);
}

// A message, or a read from a file, that has arrived.
[[gnu::always_inline]] inline void count_received(segment::CallRecord& site, std::uint64_t bytes,
                                                  bool shared = false) {
  add_to(site.bytes_received, bytes, shared);
  count_size(site, bytes, shared);
}

// An operation that is one entry in the histogram: of what it sent, or else of what it received.
[[gnu::always_inline]] inline void count_traffic(segment::CallRecord& site, std::uint64_t sent,
                                                 std::uint64_t received, bool shared = false) {
  add_to(site.bytes_sent, sent, shared);
  add_to(site.bytes_received, received, shared);
  count_size(site, sent != 0 ? sent : received, shared);
}

// The outermost MPI call of a thread, from entry to return.
class Call : public Arguments {
 public:
  [[gnu::always_inline]] Call(Invocation& invocation, bool fortran, rank::ThreadState& thread,
                              segment::CallRecord& record)
      : Arguments(invocation, fortran), scope_(thread, record) {}

  // Makes, times and counts the call.
  [[gnu::always_inline]] void forward_unchecked() {
    scope_.start();
    result_ = invocation().forward();
    duration_ = scope_.stop();
  }

  // The same, returning MPI's error code.
  [[gnu::always_inline]] int forward_for_code() {
    // In mpi_f08, ierror is optional. The last word is never an argument, so it can take its place.
    static_assert(sizeof(MPI_Fint) <= sizeof(Word));
    if (fortran() && word(last() + 1) == 0) word(last() + 1) = to_word(&word(max_words - 1));
    forward_unchecked();
    return fortran() ? integer(last() + 1, 0) : from_word<int>(result_);
  }

  // The same, returning whether it succeeded.
  [[gnu::always_inline]] bool forward() { return forward_for_code() == MPI_SUCCESS; }

  Word result() const { return result_; }
  Ticks entered() const { return scope_.entered(); }
  Ticks duration() const { return duration_; }
  segment::CallRecord& site() const { return scope_.record(); }
  rank::ThreadState& thread() const { return scope_.thread(); }
  WrapperThread& own() const { return wrapper_thread(thread()); }
  bool recorded() const { return &site() != &own().unrecorded; }

  // Null if the handle is not known. Never asks the MPI, which has yet to check the handle.
  [[gnu::always_inline]] Communicator* known_communicator() const {
    const MPI_Comm given = communicator();
    const auto* cached = own().communicators.find(to_word(given), communicator_epoch);
    if (cached == nullptr) [[unlikely]] {
      return look_up_communicator(own().communicators, given);
    }
    return *cached;
  }

  // After success. A type is not looked at unless some of it is moved.
  [[gnu::always_inline]] std::uint64_t bytes(std::int64_t elements, MPI_Datatype type) const {
    if (elements <= 0) return 0;
    const auto* cached = own().datatypes.find(to_word(type), datatype_epoch);
    return static_cast<std::uint64_t>(elements) *
           (cached != nullptr ? *cached : look_up_datatype(own().datatypes, type, entered()));
  }
  // For a count that is followed by its datatype.
  [[gnu::always_inline]] std::uint64_t bytes(int count_at) const {
    return bytes(count(count_at), handle<MPI_Datatype>(count_at + 1));
  }

  [[gnu::always_inline]] void count_message(std::int32_t peer, std::uint64_t size,
                                            bool shared = false) const {
    site().bytes_sent.add(size);
    count_size(site(), size, shared);
    if (!recorded()) return;
    segment::PeerRecord* record = find_peer(thread(), peer);
    if (record == nullptr && (record = add_peer(thread(), peer)) == nullptr) return;
    record->messages.add(1);
    record->bytes.add(size);
  }

  [[gnu::always_inline]] void count_poll(bool found) const {
    if (found) return;
    site().failed_polls.add(1);
    site().failed_poll_ticks.add(mpitally::count(duration_));
  }

  // These say, before the call is forwarded, what it may block on.
  [[gnu::always_inline]] void await_message(const Operation& message) const {
    segment::ThreadRecord& position = *thread().record;
    const std::uint32_t index = position.pending_count.get();
    if (position.sequence.get() == 0 && index == 0) position.communicator.set(message.communicator);
    if (index < segment::max_pending) {
      const bool sends = message.kind == Operation::Kind::send;
      position.pending[index].peer.set(message.peer);
      position.pending[index].tag.set(message.tag);
      position.pending[index].kind.set(sends ? WaitKind::send : WaitKind::receive);
    }
    position.pending_count.publish(index + 1);
  }
  [[gnu::always_inline]] void await_collective(std::uint64_t id, std::uint64_t sequence) const {
    segment::ThreadRecord& position = *thread().record;
    if (position.sequence.get() != 0) return;
    position.communicator.set(id);
    position.sequence.publish(sequence);
  }

  // After success: follows the request that the call has returned.
  [[gnu::always_inline]] void follow_request(Operation operation) const {
    const auto request = handle<MPI_Request>(last(), 0);
    if (!is_distinct(request)) return;
    operation.active = !operation.persistent;
    operation.posted = Ticks{mpitally::count(entered()) + mpitally::count(duration_)};
    RequestShard& shard = shard_of(request);
    const std::lock_guard guard(shard);
    shard.add(request, operation);
  }
  void follow_persistent_request(Operation operation, const Plan& plan) const {
    operation.persistent = true;
    follow_request(operation);
    const auto request = handle<MPI_Request>(last(), 0);
    if (!is_distinct(request)) return;
    RequestShard& shard = shard_of(request);
    const std::lock_guard guard(shard);
    if (auto* slot = shard.plans.insert(to_word(request))) slot->value = plan;
  }

 private:
  rank::CallScope scope_;
  Word result_ = 0;
  Ticks duration_{};
};

// Runs `rule` on the call, which it must forward once. A call within another is only passed on:
// Fortran bindings and MPI-IO are themselves written in MPI.
template <class Body>
[[gnu::always_inline]] inline Word intercept(Invocation& invocation, bool fortran, Body rule) {
  rank::ThreadState* thread = rank::this_thread;
  const bool recording = rank::mode.load(std::memory_order_relaxed) == rank::Mode::recording;
  if (thread != nullptr && thread->in_call) return pass(invocation);
  if (!recording || thread == nullptr || thread->wrapper_state == nullptr) [[unlikely]] {
    thread = admit_thread();
    if (thread == nullptr) return pass(invocation);
  }
  Call call(invocation, fortran, *thread,
            recording ? rank::call_record(*thread, invocation.entry->function, invocation.caller)
                      : wrapper_thread(*thread).unrecorded);
  rule(call);
  return call.result();
}

// Defines the rule that calls.txt names, as a function of `call`.
#define MPITALLY_RULE(name)                                                                       \
  inline void name##_body(Call& call);                                                            \
  [[gnu::flatten]] Word name(Invocation& invocation) {                                            \
    return intercept(invocation, invocation.is_fortran(), [](Call& call) { name##_body(call); }); \
  }                                                                                               \
  [[gnu::always_inline]] inline void name##_body(Call& call)

// The same for a call that can be very quick. It is compiled once for C and once for Fortran.
#define MPITALLY_HOT_RULE(name)                                          \
  inline void name##_body(Call& call);                                   \
  [[gnu::flatten]] Word name(Invocation& invocation) {                   \
    const auto body = [](Call& call) { name##_body(call); };             \
    return invocation.is_fortran() ? intercept(invocation, true, body)   \
                                   : intercept(invocation, false, body); \
  }                                                                      \
  [[gnu::always_inline]] inline void name##_body(Call& call)

}  // namespace mpitally::pmpi
