#pragma once

#include <cstdint>

#include "libcore/rank/thread_state.hpp"
#include "pmpi/buffer.hpp"
#include "pmpi/collective_sampler.hpp"
#include "pmpi/communicators.hpp"
#include "pmpi/datatypes.hpp"
#include "pmpi/statuses.hpp"

namespace mpitally::pmpi {

// What the wrappers keep for each thread, in ThreadState::wrapper_state.
struct WrapperThread {
  // Stands in for the call's record while MPI_Pcontrol has recording off. Rules still run then,
  // since communicators, requests and the numbers of collectives must be followed throughout.
  segment::CallRecord unrecorded{};

  CommunicatorCache communicators;
  DatatypeCache datatypes;
  rank::PairTable<segment::PeerRecord> peers;
  CollectiveSampler sampler;
  // For lists of requests, which are mostly short.
  static constexpr int few = 8;
  MPI_Request few_requests[few]{};
  StatusSpace few_statuses[few]{};
  Buffer<MPI_Request> requests;
  Buffer<StatusSpace> statuses;
  MPI_Fint ierror = 0;  // for a caller that passes none
};

// The calling thread, with its WrapperThread, or null if its calls are not followed.
[[gnu::cold, gnu::noinline]] rank::ThreadState* admit_thread() noexcept;

// Null if the segment has no room at all.
[[gnu::cold, gnu::noinline]] segment::PeerRecord* add_peer(rank::ThreadState& thread,
                                                           std::int32_t peer) noexcept;
[[gnu::cold, gnu::noinline]] bool add_collective_sample(rank::ThreadState& thread) noexcept;

inline WrapperThread& wrapper_thread(const rank::ThreadState& thread) {
  return *static_cast<WrapperThread*>(thread.wrapper_state);
}

inline segment::PeerRecord* find_peer(const rank::ThreadState& thread, std::int32_t peer) {
  return wrapper_thread(thread).peers.find(to_word(peer), 1);
}

}  // namespace mpitally::pmpi
