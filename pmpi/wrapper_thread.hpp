#pragma once

#include <cstdint>

#include "libcore/rank/tally.hpp"
#include "pmpi/buffer.hpp"
#include "pmpi/collective_sampler.hpp"
#include "pmpi/communicators.hpp"
#include "pmpi/datatypes.hpp"
#include "pmpi/statuses.hpp"
#include "pmpi/waitall_verdict.hpp"

namespace mpitally::pmpi {

#define MPITALLY_TABLES "libcore/tables/peers.def"
#include "libcore/tables/tally_row.inc"

// The marks of the next messages to and from a rank. All threads share them, as they do the order.
struct Marks {
  segment::Shared<std::uint32_t> sent;
  segment::Shared<std::uint32_t> received;
};

// A rank that the thread has exchanged messages with.
struct Peer {
  Marks* marks = nullptr;
  PeerRow* row = nullptr;  // once it has been sent to
};

// What the wrappers keep for each thread, in ThreadState::wrapper_state.
struct WrapperThread {
  // Stands in for the call's record while MPI_Pcontrol has recording off. Rules still run then,
  // since communicators, requests and the numbers of collectives must be followed throughout.
  segment::CallRecord unrecorded{};

  CommunicatorCache communicators;
  DatatypeCache datatypes;
  rank::PairTable<Peer> peers;
  Communicator* probed = nullptr;  // by the latest probe, for a matched receive
  bool probed_any = false;         // that would have taken any sender, and no receive has followed
  CollectiveSampler sampler;
  // For lists of requests, which are mostly short.
  static constexpr int few = 8;
  MPI_Request few_requests[few]{};
  StatusSpace few_statuses[few]{};
  Buffer<MPI_Request> requests;
  Buffer<StatusSpace> statuses;
  MPI_Fint ierror = 0;  // for a caller that passes none
  Waitall waitall = Waitall::none;
};

// The calling thread, with its WrapperThread, or null if its calls are not followed.
[[gnu::cold, gnu::noinline]] rank::ThreadState* admit_thread() noexcept;

// Null if the rank has all the peers that its memory allows, or no room in the segment at all.
[[gnu::cold, gnu::noinline]] Peer* add_peer(rank::ThreadState& thread, std::int32_t peer,
                                            bool needs_row) noexcept;
[[gnu::cold, gnu::noinline]] bool add_collective_sample(rank::ThreadState& thread) noexcept;

inline WrapperThread& wrapper_thread(const rank::ThreadState& thread) {
  return *static_cast<WrapperThread*>(thread.wrapper_state);
}

// Nearly every peer that the thread knows. add_peer finds the others.
inline Peer* find_peer(const rank::ThreadState& thread, std::int32_t peer) {
  return wrapper_thread(thread).peers.find_in_first_slot(to_word(peer), 1);
}

}  // namespace mpitally::pmpi
