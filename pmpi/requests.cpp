#include "pmpi/requests.hpp"

namespace mpitally::pmpi {

constinit RequestShard request_shards[request_shard_count];

// Some displaced operations are never asked for, having ended where no wrapper saw it, so the
// oldest gives way when there is no room.
void RequestShard::displace(const Slot& slot) noexcept {
  if (!mpi.concurrent) return;
  if (displaced_ == nullptr) displaced_ = new (std::nothrow) Slot[max_displaced];
  if (displaced_ == nullptr) return;
  Slot* chosen = displaced_;
  for (Slot* other = displaced_; other != displaced_ + max_displaced && chosen->handle != 0;
       ++other) {
    if (other->handle == 0 || other->value.posted < chosen->value.posted) chosen = other;
  }
  *chosen = slot;
}

RequestShard::Slot* RequestShard::find_displaced(MPI_Request request, Ticks held) noexcept {
  if (displaced_ == nullptr) return nullptr;
  Slot* latest = nullptr;
  for (Slot* slot = displaced_; slot != displaced_ + max_displaced; ++slot) {
    if (slot->handle != to_word(request) || slot->value.posted > held) continue;
    if (latest == nullptr || slot->value.posted > latest->value.posted) latest = slot;
  }
  return latest;
}

}  // namespace mpitally::pmpi
