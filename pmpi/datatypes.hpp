// The sizes of datatypes. The MPI is asked only about handles that it has just accepted, since a
// bad one would raise an error that the program did not cause.
#pragma once

#include <cstdint>

#include "libcore/clock/clock.hpp"
#include "pmpi/handle_cache.hpp"
#include "pmpi/library.hpp"

namespace mpitally::pmpi {

using DatatypeCache = HandleCache<std::uint64_t>;
extern __attribute__((visibility("hidden"))) Epoch datatype_epoch;

// The size of a type that was valid at `since`, even if another thread has freed it meanwhile.
[[gnu::cold, gnu::noinline]] std::uint64_t look_up_datatype(DatatypeCache& cache, Word key,
                                                            MPI_Datatype type,
                                                            Ticks since) noexcept;

void note_committed_datatype(MPI_Datatype type) noexcept;
// Before the MPI frees it, and may give its handle to another.
void note_freed_datatype(MPI_Datatype type, Ticks now) noexcept;

}  // namespace mpitally::pmpi
