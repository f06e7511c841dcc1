#include "pmpi/datatypes.hpp"

#include <mutex>

#include "pmpi/handle_table.hpp"

namespace mpitally::pmpi {
namespace {

struct KnownDatatype {
  static constexpr Ticks never{UINT64_MAX};
  std::uint64_t size = 0;
  Ticks freed = never;
};

// Freed types stay, for calls that are still using them. Handles are reused, so they do not pile
// up.
constinit HandleTable<KnownDatatype> datatypes;
constinit std::mutex datatypes_lock;

std::uint64_t learn_size(MPI_Datatype type) {
  MPI_Count size = 0;
  if (mpi.Type_size_x(type, &size) != MPI_SUCCESS || size < 0) size = 0;
  if (auto* slot = datatypes.insert(to_word(type))) {
    slot->value = {static_cast<std::uint64_t>(size), KnownDatatype::never};
  }
  return static_cast<std::uint64_t>(size);
}

}  // namespace

constinit Epoch datatype_epoch;

std::uint64_t look_up_datatype(DatatypeCache& cache, Word key, MPI_Datatype type,
                               Ticks since) noexcept {
  const std::lock_guard guard(datatypes_lock);
  const auto* slot = datatypes.find(to_word(type));
  const bool known = slot != nullptr && slot->value.freed > since;
  if (known && slot->value.freed != KnownDatatype::never) return slot->value.size;
  const std::uint64_t size = known ? slot->value.size : learn_size(type);
  cache.put(key, datatype_epoch, size);
  return size;
}

void note_committed_datatype(MPI_Datatype type) noexcept {
  const std::lock_guard guard(datatypes_lock);
  learn_size(type);
  datatype_epoch.advance();
}

void note_freed_datatype(MPI_Datatype type, Ticks now) noexcept {
  const std::lock_guard guard(datatypes_lock);
  if (auto* slot = datatypes.find(to_word(type))) slot->value.freed = now;
  datatype_epoch.advance();
}

}  // namespace mpitally::pmpi
