#include "pmpi/collective_sampler.hpp"

#include <algorithm>

namespace mpitally::pmpi {
namespace {

void write_sample(segment::CollectiveSample& slot, std::uint64_t communicator,
                  std::uint64_t sequence, Ticks duration, segment::RecordId call) {
  slot.communicator.set(communicator);
  slot.sequence.set(sequence);
  slot.duration.set(duration);
  slot.call.set(call);
  slot.check.publish(segment::sample_check(communicator, sequence, duration, call));
}

}  // namespace

std::uint32_t CollectiveSampler::capacity_for(int world_size) {
  return static_cast<std::uint32_t>(std::clamp((1 << 21) / std::max(world_size, 1), 32, 1024));
}

void CollectiveSampler::add(std::uint64_t communicator, std::uint64_t sequence, Ticks duration,
                            segment::RecordId call) {
  while (record_->used.get() == record_->capacity) {
    if (mask_ == UINT64_MAX) return;
    thin();
    if (!wants(communicator, sequence)) return;
  }
  const std::uint32_t used = record_->used.get();
  write_sample(segment::tail<segment::CollectiveSample>(record_)[used], communicator, sequence,
               duration, call);
  record_->used.publish(used + 1);
}

void CollectiveSampler::thin() {
  mask_ = mask_ << 1 | 1;
  auto* const slots = segment::tail<segment::CollectiveSample>(record_);
  std::uint32_t kept = 0;
  for (std::uint32_t at = 0; at < record_->capacity; ++at) {
    const segment::CollectiveSample& slot = slots[at];
    if (!wants(slot.communicator.get(), slot.sequence.get())) continue;
    write_sample(slots[kept++], slot.communicator.get(), slot.sequence.get(), slot.duration.get(),
                 slot.call.get());
  }
  record_->used.publish(kept);
}

}  // namespace mpitally::pmpi
