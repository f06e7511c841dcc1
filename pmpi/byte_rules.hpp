// The payload that a collective sends and receives on this rank. Each function takes the arguments
// by their positions in the MPI function, and reads only those that are significant on this rank.
#pragma once

#include <cstdint>

#include "pmpi/call.hpp"

namespace mpitally::pmpi::bytes {

struct Traffic {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

// What this rank is in a collective with a root. In an intercommunicator the root gives no share
// of its own, and the rest of its group takes no part.
struct Role {
  bool root;
  bool member;

  Role(const Shape& shape, int root_rank)
      : root(root_rank == (shape.inter ? MPI_ROOT : shape.rank)),
        member(!shape.inter || (root_rank != MPI_ROOT && root_rank != MPI_PROC_NULL)) {}
};

inline Partners everyone(const Communicator& communicator) {
  return {communicator.shape().peers, nullptr};
}

// A buffer with one count for all blocks, followed by the type.
inline std::uint64_t equal_blocks(const Call& call, const Partners& partners, int count_at) {
  std::int64_t present = partners.blocks;
  for (int block = 0; partners.ranks != nullptr && block < partners.blocks; ++block) {
    present -= partners.present(block) ? 0 : 1;
  }
  return call.bytes(present * call.count(count_at), call.handle<MPI_Datatype>(count_at + 1));
}

// A buffer with arrays of counts and displacements, followed by the type.
inline std::uint64_t varying_blocks(const Call& call, const Partners& partners, int counts_at) {
  std::int64_t elements = 0;
  for (int block = 0; block < partners.blocks; ++block) {
    if (partners.present(block)) elements += call.count(counts_at, block);
  }
  return call.bytes(elements, call.handle<MPI_Datatype>(counts_at + 2));
}

inline std::uint64_t own_block(const Call& call, const Communicator& communicator, int counts_at) {
  return call.bytes(call.count(counts_at, communicator.shape().rank),
                    call.handle<MPI_Datatype>(counts_at + 2));
}

// A buffer with arrays of counts, displacements and types.
inline std::uint64_t typed_blocks(const Call& call, const Partners& partners, int counts_at) {
  std::uint64_t sum = 0;
  for (int block = 0; block < partners.blocks; ++block) {
    const std::int64_t elements = partners.present(block) ? call.count(counts_at, block) : 0;
    if (elements > 0) sum += call.bytes(elements, call.handle<MPI_Datatype>(counts_at + 2, block));
  }
  return sum;
}

inline Traffic barrier(const Call&, Communicator&) {
  return {};
}

inline Traffic bcast(const Call& call, Communicator& on) {
  const Role role(on.shape(), call.integer(3));
  if (role.root) return {call.bytes(1), 0};
  return {0, role.member ? call.bytes(1) : 0};
}

inline Traffic reduce(const Call& call, Communicator& on) {
  const Role role(on.shape(), call.integer(5));
  return {role.member ? call.bytes(2) : 0, role.root ? call.bytes(2) : 0};
}

inline Traffic allreduce(const Call& call, Communicator&) {
  const std::uint64_t size = call.bytes(2);
  return {size, size};
}

inline Traffic exscan(const Call& call, Communicator& on) {
  const std::uint64_t size = call.bytes(2);
  return {size, on.shape().rank == 0 ? 0 : size};
}

inline Traffic gather(const Call& call, Communicator& on) {
  const Role role(on.shape(), call.integer(6));
  return {role.member ? call.bytes(role.root && call.in_place(0) ? 4 : 1) : 0,
          role.root ? equal_blocks(call, everyone(on), 4) : 0};
}

inline Traffic gatherv(const Call& call, Communicator& on) {
  const Role role(on.shape(), call.integer(7));
  const std::uint64_t received = role.root ? varying_blocks(call, everyone(on), 4) : 0;
  if (!role.member) return {0, received};
  return {role.root && call.in_place(0) ? own_block(call, on, 4) : call.bytes(1), received};
}

inline Traffic scatter(const Call& call, Communicator& on) {
  const Role role(on.shape(), call.integer(6));
  return {role.root ? equal_blocks(call, everyone(on), 1) : 0,
          role.member ? call.bytes(role.root && call.in_place(3) ? 1 : 4) : 0};
}

inline Traffic scatterv(const Call& call, Communicator& on) {
  const Role role(on.shape(), call.integer(7));
  const std::uint64_t sent = role.root ? varying_blocks(call, everyone(on), 1) : 0;
  if (!role.member) return {sent, 0};
  return {sent, role.root && call.in_place(4) ? own_block(call, on, 1) : call.bytes(5)};
}

inline Traffic allgather(const Call& call, Communicator& on) {
  return {call.bytes(call.in_place(0) ? 4 : 1), equal_blocks(call, everyone(on), 4)};
}

inline Traffic allgatherv(const Call& call, Communicator& on) {
  return {call.in_place(0) ? own_block(call, on, 4) : call.bytes(1),
          varying_blocks(call, everyone(on), 4)};
}

inline Traffic alltoall(const Call& call, Communicator& on) {
  const std::uint64_t received = equal_blocks(call, everyone(on), 4);
  return {call.in_place(0) ? received : equal_blocks(call, everyone(on), 1), received};
}

inline Traffic alltoallv(const Call& call, Communicator& on) {
  const std::uint64_t received = varying_blocks(call, everyone(on), 5);
  return {call.in_place(0) ? received : varying_blocks(call, everyone(on), 1), received};
}

inline Traffic alltoallw(const Call& call, Communicator& on) {
  const std::uint64_t received = typed_blocks(call, everyone(on), 5);
  return {call.in_place(0) ? received : typed_blocks(call, everyone(on), 1), received};
}

// The counts are those of the local group, even in an intercommunicator.
inline Traffic reduce_scatter(const Call& call, Communicator& on) {
  std::int64_t elements = 0;
  for (int block = 0; block < on.shape().size; ++block) elements += call.count(2, block);
  const auto type = call.handle<MPI_Datatype>(3);
  return {call.bytes(elements, type), call.bytes(call.count(2, on.shape().rank), type)};
}

inline Traffic reduce_scatter_block(const Call& call, Communicator& on) {
  return {equal_blocks(call, {on.shape().size, nullptr}, 2), call.bytes(2)};
}

inline Traffic neighbor_alltoall(const Call& call, Communicator& on) {
  const Neighbours& near = on.neighbours();
  return {equal_blocks(call, near.destinations, 1), equal_blocks(call, near.sources, 4)};
}

inline Traffic neighbor_allgather(const Call& call, Communicator& on) {
  return neighbor_alltoall(call, on);
}

inline Traffic neighbor_allgatherv(const Call& call, Communicator& on) {
  const Neighbours& near = on.neighbours();
  return {equal_blocks(call, near.destinations, 1), varying_blocks(call, near.sources, 4)};
}

inline Traffic neighbor_alltoallv(const Call& call, Communicator& on) {
  const Neighbours& near = on.neighbours();
  return {varying_blocks(call, near.destinations, 1), varying_blocks(call, near.sources, 5)};
}

inline Traffic neighbor_alltoallw(const Call& call, Communicator& on) {
  const Neighbours& near = on.neighbours();
  return {typed_blocks(call, near.destinations, 1), typed_blocks(call, near.sources, 5)};
}

}  // namespace mpitally::pmpi::bytes
