#pragma once

#include <atomic>
#include <cstdint>

#include "libcore/segment/layout.hpp"
#include "pmpi/buffer.hpp"
#include "pmpi/library.hpp"
#include "pmpi/member_cache.hpp"

namespace mpitally::pmpi {

// The group that world ranks are counted in. Set once, before any Communicator is made.
struct World {
  MPI_Group group;
  int rank;
  int size;
};
extern __attribute__((visibility("hidden"))) World world;

// The blocks of a collective's buffer, one for each process that it sends to or receives from.
struct Partners {
  int blocks = 0;
  const int* ranks = nullptr;  // only where some may be MPI_PROC_NULL

  bool present(int block) const { return ranks == nullptr || ranks[block] != MPI_PROC_NULL; }
};

struct Neighbours {
  Partners sources;
  Partners destinations;
};

// What the byte rules need to know of a communicator.
struct Shape {
  int rank = 0;
  int size = 0;   // of the local group
  int peers = 0;  // of the group that ranks in calls refer to: the remote one, if there is one
  bool inter = false;
  bool like_world = false;  // it is known to have the same members, in the same order

  static Shape of(MPI_Comm handle) noexcept;
};

// What this rank knows of one communicator. The objects are reused but never destroyed, so a call
// may outlast another thread's MPI_Comm_free.
class Communicator {
 public:
  void open(MPI_Comm handle, std::uint64_t id, const Shape& shape) noexcept;
  // A receive may complete after this, when the MPI must no longer be asked about the handle.
  void close() { is_open_.store(false, std::memory_order_relaxed); }
  // Takes the name that the MPI has for it.
  void read_name() noexcept;

  std::uint64_t id() const { return id_; }
  const Shape& shape() const { return shape_; }

  // Both count from 1. MPI has all members make these calls in one order, and one at a time.
  std::uint64_t next_creation() { return ++creations_; }
  std::uint64_t next_collective() {
    const std::uint64_t number = ++collectives_;
    if (record_ != nullptr) [[likely]] {
      record_->collectives.set(number);
    }
    return number;
  }

  // For any number that a program may pass as a rank: a world rank, any_peer or unknown_peer.
  std::int32_t world_rank(int peer) {
    if (static_cast<unsigned>(peer) >= static_cast<unsigned>(shape_.peers)) {
      return peer == MPI_ANY_SOURCE ? any_peer : unknown_peer;
    }
    if (shape_.like_world) return peer;
    return members_.world_rank(peer, [this](int member) { return translate(member); });
  }

  const Neighbours& neighbours() noexcept;

  Communicator* next_unused = nullptr;

 private:
  [[gnu::cold, gnu::noinline]] std::int32_t translate(int peer) const noexcept;
  void read_neighbours() noexcept;

  std::uint64_t id_ = 0;
  Shape shape_;
  std::uint64_t collectives_ = 0;
  segment::CommunicatorRecord* record_ = nullptr;
  MemberCache members_;
  std::uint64_t creations_ = 0;
  MPI_Comm handle_{};
  std::atomic<bool> is_open_ = false;
  bool knows_neighbours_ = false;
  Neighbours neighbours_;
  Buffer<int> neighbour_space_;
};

// A hash of members' world ranks that both sides of an intercommunicator agree on. Open MPI takes
// time in proportion to the job's size for each member, so callers ask for no more than they need.
std::uint64_t hash_members(MPI_Comm handle, int members_a_group) noexcept;

}  // namespace mpitally::pmpi
