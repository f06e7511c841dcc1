// What a rule works with. All of it is inlined, so that a Call lives in registers.
#pragma once

#include <cstdint>
#include <utility>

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
  [[gnu::always_inline]] Call(Invocation& invocation, rank::ThreadState& thread,
                              segment::CallRecord& record, ClockSource clock, bool recorded)
      : Arguments(invocation), scope_(thread, record, clock), recorded_(recorded) {
    if (entry().function.kind != CallKind::poll ||
        __builtin_expect(thread.describe_poll_at == Ticks{}, 0) != 0)
      await_nothing();
  }

  // Makes, times and counts the call.
  [[gnu::always_inline]] void forward_unchecked() {
    scope_.start();
    result_ = invocation().forward(entry().words);
    duration_ = scope_.stop();
    // Of a poll, it is not yet known whether it has failed.
    if (entry().function.kind != CallKind::poll) note_call();
  }

  // The same, with a last thing to do once the thread can be seen to be in the call.
  void forward_after(const auto& action) {
    scope_.start();
    action();
    result_ = invocation().forward();
    duration_ = scope_.stop();
    note_call();
  }

  // As forward_unchecked, returning MPI's error code.
  [[gnu::always_inline]] int forward_for_code() {
    // In mpi_f08, ierror is optional.
    if (fortran() && word(last() + 1) == 0) word(last() + 1) = to_word(&own().ierror);
    forward_unchecked();
    return fortran() ? integer(last() + 1, 0) : from_word<int>(result_);
  }

  // The same, returning whether it succeeded.
  [[gnu::always_inline]] bool forward() { return forward_for_code() == MPI_SUCCESS; }

  Word result() const { return result_; }
  Ticks entered() const { return scope_.entered(); }
  Ticks duration() const { return duration_; }
  Ticks left() const { return Ticks{mpitally::count(entered()) + mpitally::count(duration_)}; }
  segment::CallRecord& site() const { return scope_.record(); }
  rank::ThreadState& thread() const { return scope_.thread(); }
  WrapperThread& own() const { return wrapper_thread(thread()); }
  bool recorded() const { return recorded_; }

  // Null if the handle is not known. Never asks the MPI, which has yet to check the handle.
  [[gnu::always_inline]] Communicator* known_communicator() const {
    const Word key = cache_key<MPI_Comm>(entry().communicator_at);
    const auto* cached = own().communicators.find(key, communicator_epoch);
    if (cached == nullptr) [[unlikely]] {
      return look_up_communicator(own().communicators, key, communicator());
    }
    if (*cached == nullptr) __builtin_unreachable();
    return *cached;
  }

  // After success. A type is not looked at unless some of it is moved.
  [[gnu::always_inline]] std::uint64_t bytes(std::int64_t elements, MPI_Datatype type) const {
    if (elements <= 0) return 0;
    const Word key = to_word(type);
    const auto* cached = own().datatypes.find(key, datatype_epoch);
    return static_cast<std::uint64_t>(elements) *
           (cached != nullptr ? *cached : look_up_datatype(own().datatypes, key, type, entered()));
  }
  // For a count that is followed by its datatype.
  [[gnu::always_inline]] std::uint64_t bytes(int count_at) const {
    const std::int64_t elements = count(count_at);
    if (elements <= 0) return 0;
    const Word key = cache_key<MPI_Datatype>(count_at + 1);
    const auto* cached = own().datatypes.find(key, datatype_epoch);
    return static_cast<std::uint64_t>(elements) *
           (cached != nullptr ? *cached
                              : look_up_datatype(own().datatypes, key,
                                                 handle<MPI_Datatype>(count_at + 1), entered()));
  }

  [[gnu::always_inline]] void count_message(const Operation& message, std::uint64_t size,
                                            bool shared = false) const {
    site().bytes_sent.add(size);
    count_size(site(), size, shared);
    if (!recorded()) return;
    Peer* peer = find_peer(thread(), message.peer);
    if (peer == nullptr || peer->row == nullptr) [[unlikely]] {
      if ((peer = add_peer(thread(), message.peer, true)) == nullptr) return;
    }
    peer->row->messages.add(1);
    peer->row->bytes.add(size);
    note_message(segment::entry_head(segment::EntryKind::send, 0, size), left(),
                 message.communicator, message.peer, message.tag,
                 advance(peer->marks->sent, message.communicator, message.tag));
  }

  // After a probe, whose first argument is the source, has found a message.
  [[gnu::always_inline]] void note_probe() const {
    own().probed = known_communicator();
    own().probed_any = integer(0) == MPI_ANY_SOURCE;
  }

  // These put into the ring what the call has completed.
  [[gnu::always_inline]] void note_arrival(const Operation& receive, Ticks posted,
                                           const MPI_Status& status, std::uint64_t size) const {
    if (!recorded()) return;
    std::int32_t sender = receive.peer;
    if (sender == any_peer) [[unlikely]] {
      const bool is_known = receive.group != nullptr && receive.group->id() == receive.communicator;
      sender = is_known ? receive.group->world_rank(status.MPI_SOURCE) : unknown_peer;
    }
    Peer* peer = find_peer(thread(), sender);
    if (peer == nullptr && (peer = add_peer(thread(), sender, false)) == nullptr) return;
    const bool is_any =
        std::exchange(own().probed_any, false) || (receive.peer == any_peer && !receive.is_probed);
    const std::int32_t tag = receive.tag == any_tag ? status.MPI_TAG : receive.tag;
    note_message(
        segment::entry_head(segment::EntryKind::receive, is_any ? segment::from_any_rank : 0, size),
        posted, receive.communicator, sender, tag,
        advance(peer->marks->received, receive.communicator, tag));
  }
  // A receive whose request is freed still takes its message. With any tag, the marks go astray
  // here, so that later messages are not matched at all rather than wrongly.
  void note_unseen_arrival(const Operation& receive) const {
    if (Peer* peer = add_peer(thread(), receive.peer, false))
      advance(peer->marks->received, receive.communicator, receive.tag);
  }
  [[gnu::always_inline]] void note_departure(const Operation& send) const {
    if (!recorded()) return;
    note_message(segment::entry_head(segment::EntryKind::sent), send.posted, send.communicator,
                 send.peer, send.tag, 0);
  }
  [[gnu::always_inline]] void note_collective(std::uint64_t id, std::uint64_t sequence,
                                              unsigned flags, std::uint64_t size = 0) const {
    if (!recorded()) return;
    thread().ring.add(segment::entry_head(segment::EntryKind::collective, flags, size), sequence,
                      static_cast<std::uint32_t>(id), 0);
  }

  // After a poll. True if it failed, and the rule is to say what it was for, with the functions
  // below. That costs more than a poll does, so a tight loop does it only every few microseconds.
  [[gnu::always_inline]] bool count_poll(bool found) const {
    constexpr std::uint64_t ticks_between_descriptions = 1 << 14;
    if (found) [[unlikely]] {
      note_call();
      await_nothing();
      return false;
    }
    if (recorded()) thread().ring.add_failed_poll(site().head.id, entered(), duration_);
    site().failed_polls.add(1);
    site().failed_poll_ticks.add(mpitally::count(duration_));
    if (entered() < thread().describe_poll_at) [[likely]] {
      return false;
    }
    await_nothing();
    thread().describe_poll_at = Ticks{mpitally::count(entered()) + ticks_between_descriptions};
    return true;
  }

  // These say what the call waits for: before it is forwarded, if it may block.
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
    if (thread().record->sequence.get() == 0) await_first_collective(id, sequence);
  }
  [[gnu::always_inline]] void await_first_collective(std::uint64_t id,
                                                     std::uint64_t sequence) const {
    segment::ThreadRecord& position = *thread().record;
    position.communicator.set(id);
    position.sequence.publish(sequence);
  }

  // After success: follows the request that the call has returned.
  [[gnu::always_inline]] void follow_request(Operation operation) const {
    const auto request = handle<MPI_Request>(last(), 0);
    if (!is_distinct(request)) return;
    operation.active = !operation.persistent;
    operation.posted = left();
    add_operation(request, operation);
  }
  void follow_persistent_request(Operation operation, const Plan& plan) const {
    operation.persistent = true;
    follow_request(operation);
    set_plan(handle<MPI_Request>(last(), 0), plan);
  }

 private:
  [[gnu::always_inline]] void note_call() const {
    if (recorded()) thread().ring.add_call(site().head.id, entered(), duration_);
  }

  [[gnu::always_inline]] void note_message(std::uint64_t head, Ticks posted, std::uint64_t id,
                                           std::int32_t peer, std::int32_t tag,
                                           std::uint32_t mark) const {
    const auto half = static_cast<std::uint32_t>(id);
    thread().ring.add(
        head, mpitally::count(posted), segment::halves(half, mark),
        segment::halves(static_cast<std::uint32_t>(peer), static_cast<std::uint32_t>(tag)));
  }

  // Gives the mark before.
  [[gnu::always_inline]] static std::uint32_t advance(segment::Shared<std::uint32_t>& mark,
                                                      std::uint64_t id, std::int32_t tag) {
    const std::uint32_t step = mark_step(static_cast<std::uint32_t>(id), tag);
    if (mpi.concurrent) return mark.claim(step);
    const std::uint32_t before = mark.get();
    mark.set(before + step);
    return before;
  }

  [[gnu::always_inline]] void await_nothing() const {
    segment::ThreadRecord& position = *thread().record;
    position.pending_count.set(0);
    position.sequence.set(0);
    thread().describe_poll_at = Ticks{};
  }

  rank::CallScope scope_;
  bool recorded_;
  Word result_ = 0;
  Ticks duration_{};
};

}  // namespace mpitally::pmpi
