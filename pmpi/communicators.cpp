#include "pmpi/communicators.hpp"

#include <mutex>
#include <utility>

#include "libcore/system/hash.hpp"
#include "pmpi/handle_table.hpp"

namespace mpitally::pmpi {
namespace {

constexpr int members_hashed = 256;
constexpr std::size_t max_memberships = 16384;

constinit std::mutex communicators_lock;
constinit HandleTable<Communicator*> communicators;
constinit Communicator* unused_communicators = nullptr;
// How many parentless communicators each set of members has had.
constinit HandleTable<std::uint64_t> memberships;

void set_aside(Communicator& communicator) {
  communicator.close();
  communicator.next_unused = std::exchange(unused_communicators, &communicator);
}

Communicator* take_unused() {
  if (unused_communicators == nullptr) return new (std::nothrow) Communicator;
  return std::exchange(unused_communicators, unused_communicators->next_unused);
}

std::uint64_t count_membership(std::uint64_t members) {
  const std::lock_guard guard(communicators_lock);
  auto* slot = memberships.size() < max_memberships ? memberships.insert(members | 1)
                                                    : memberships.find(members | 1);
  return slot == nullptr ? 1 : ++slot->value;
}

}  // namespace

constinit Epoch communicator_epoch;

Communicator* look_up_communicator(CommunicatorCache& cache, Word key, MPI_Comm handle) noexcept {
  const std::lock_guard guard(communicators_lock);
  const auto* slot = communicators.find(to_word(handle));
  if (slot == nullptr) return nullptr;
  cache.put(key, communicator_epoch, slot->value);
  return slot->value;
}

Communicator* add_communicator(MPI_Comm handle, std::uint64_t id, const Shape& shape) noexcept {
  const std::lock_guard guard(communicators_lock);
  auto* slot = communicators.insert(to_word(handle));
  if (slot == nullptr) return nullptr;
  // A handle that is still here was freed through the profiling interface.
  if (slot->value == nullptr) slot->value = take_unused();
  if (slot->value == nullptr) {
    communicators.erase(*slot);
    return nullptr;
  }
  slot->value->open(handle, id, shape);
  // Its number in Fortran may have been that of such a one.
  communicator_epoch.advance();
  return slot->value;
}

Communicator* add_parentless_communicator(MPI_Comm handle) noexcept {
  const std::uint64_t members = hash_members(handle, members_hashed);
  const std::uint64_t id = hash_number(members, count_membership(members));
  Communicator* communicator = add_communicator(handle, id, Shape::of(handle));
  if (communicator != nullptr) communicator->read_name();
  return communicator;
}

void add_predefined_communicators() noexcept {
  const auto add = [](MPI_Comm handle, std::uint64_t id) {
    if (Communicator* added = add_communicator(handle, id, Shape::of(handle))) added->read_name();
  };
  add(mpi.comm_world, 1);
  add(mpi.comm_self, hash_number(2, to_word(world.rank)));
}

void forget_communicator(MPI_Comm handle) noexcept {
  // The MPI will refuse to free these.
  if (handle == mpi.comm_world || handle == mpi.comm_self) return;
  const std::lock_guard guard(communicators_lock);
  auto* slot = communicators.find(to_word(handle));
  if (slot == nullptr) return;
  set_aside(*slot->value);
  communicators.erase(*slot);
  communicator_epoch.advance();
}

}  // namespace mpitally::pmpi
