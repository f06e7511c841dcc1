// Sends, receives and probes. A send counts when it is posted, and a receive when it has arrived.
#pragma once

#include "pmpi/rule.hpp"

namespace mpitally::pmpi::rules {

using Kind = Operation::Kind;

// One message of a call, from the position of its peer, which its tag follows.
class Envelope {
 public:
  [[gnu::always_inline]] Envelope(const Call& call, Kind kind, int peer_at)
      : rank_(call.integer(peer_at)) {
    const int tag = call.integer(peer_at + 1);
    operation_.kind = kind;
    operation_.tag = tag == MPI_ANY_TAG ? any_tag : tag;
    address(call.known_communicator());
  }

  [[gnu::always_inline]] void await(const Call& call) const {
    if (exists()) call.await_message(operation_);
  }

  // After success. False if there is no message.
  [[gnu::always_inline]] bool confirm(const Call& call) {
    if (operation_.communicator == 0) [[unlikely]] {
      Communicator* known = call.known_communicator();
      address(known != nullptr ? known : add_parentless_communicator(call.communicator()));
    }
    return exists();
  }

  bool exists() const { return rank_ != MPI_PROC_NULL; }
  const Operation& operation() const { return operation_; }
  Operation received_at(segment::CallRecord& site) const {
    Operation receive = operation_;
    receive.site = &site;
    return receive;
  }

 private:
  [[gnu::always_inline]] void address(Communicator* communicator) {
    if (communicator == nullptr) return;
    operation_.group = communicator;
    operation_.communicator = communicator->id();
    operation_.peer = communicator->world_rank(rank_);
  }

  int rank_;
  Operation operation_;
};

[[gnu::always_inline]] inline void count_arrival(const Call& call, const Operation& receive) {
  const MPI_Status status = read_status(call);
  const std::uint64_t bytes = status_bytes(status);
  count_received(call.site(), bytes);
  call.note_arrival(receive, call.left(), status, bytes);
}

MPITALLY_RULE_BODY(send) {
  Envelope message(call, Kind::send, 3);
  message.await(call);
  if (call.forward() && message.confirm(call))
    call.count_message(message.operation(), call.bytes(1));
}

MPITALLY_RULE_BODY(post_send) {
  Envelope message(call, Kind::send, 3);
  if (!call.forward() || !message.confirm(call)) return;
  call.count_message(message.operation(), call.bytes(1));
  call.follow_request(message.operation());
}

MPITALLY_RULE_BODY(receive) {
  Envelope message(call, Kind::receive, 3);
  message.await(call);
  StatusSpace status;
  supply_status(call, status);
  if (call.forward() && message.confirm(call)) count_arrival(call, message.operation());
}

MPITALLY_RULE_BODY(post_receive) {
  Envelope message(call, Kind::receive, 3);
  if (call.forward() && message.confirm(call))
    call.follow_request(message.received_at(call.site()));
}

MPITALLY_RULE_BODY(poll_probe) {
  if (!call.forward()) return;
  if (call.count_poll(call.flag(3))) Envelope(call, Kind::receive, 0).await(call);
  if (call.flag(3)) call.note_probe();
}

}  // namespace mpitally::pmpi::rules
