// The communicators of this process, by handle. Their members agree on ids without any message.
#pragma once

#include <cstdint>

#include "pmpi/communicator.hpp"
#include "pmpi/handle_cache.hpp"

namespace mpitally::pmpi {

using CommunicatorCache = HandleCache<Communicator*>;
extern __attribute__((visibility("hidden"))) Epoch communicator_epoch;

// Null for a handle that is not known, which may be no communicator at all.
[[gnu::cold, gnu::noinline]] Communicator* look_up_communicator(CommunicatorCache& cache, Word key,
                                                                MPI_Comm handle) noexcept;

// These return null if memory has run out.
Communicator* add_communicator(MPI_Comm handle, std::uint64_t id, const Shape& shape) noexcept;
// For one that no single parent made. It is known by its members, and by how many communicators of
// those members came before it.
[[gnu::cold, gnu::noinline]] Communicator* add_parentless_communicator(MPI_Comm handle) noexcept;

void add_predefined_communicators() noexcept;

// Before the MPI frees it, and may give its handle to another.
void forget_communicator(MPI_Comm handle) noexcept;

}  // namespace mpitally::pmpi
