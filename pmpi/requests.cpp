#include "pmpi/requests.hpp"

#include <mutex>

namespace mpitally::pmpi {

constinit RequestShard request_shards[request_shard_count];
constinit RequestShard::Slot recent_requests[256];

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

void add_to_shard(MPI_Request request, const Operation& operation) noexcept {
  RequestShard& shard = shard_of(request);
  const std::lock_guard guard(shard);
  shard.add(request, operation);
}

void set_plan(MPI_Request request, const Plan& plan) noexcept {
  if (!is_distinct(request)) return;
  RequestShard& shard = shard_of(request);
  const std::lock_guard guard(shard);
  if (auto* slot = shard.plans.insert(to_word(request))) slot->value = plan;
}

std::optional<Plan> find_plan(MPI_Request request) noexcept {
  RequestShard& shard = shard_of(request);
  const std::lock_guard guard(shard);
  const auto* slot = shard.plans.find(to_word(request));
  return slot == nullptr ? std::nullopt : std::optional(slot->value);
}

void forget_request(MPI_Request request) noexcept {
  if (HeldOperation operation(request); operation) operation.erase();
  RequestShard& shard = shard_of(request);
  const std::lock_guard guard(shard);
  if (auto* slot = shard.plans.find(to_word(request))) shard.plans.erase(*slot);
}

}  // namespace mpitally::pmpi
