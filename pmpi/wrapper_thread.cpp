#include "pmpi/wrapper_thread.hpp"

#include "libcore/rank/records.hpp"

namespace mpitally::pmpi {
namespace {

segment::PeerRecord* new_peer_record(rank::ThreadState& thread, std::int32_t peer) {
  const auto priority = peer == unknown_peer ? rank::Priority::overflow : rank::Priority::ordinary;
  auto* record = rank::new_record<segment::PeerRecord>(0, priority);
  if (record == nullptr) return nullptr;
  record->head.thread = thread.record->head.id;
  record->peer = peer;
  rank::publish_record(record->head);
  return record;
}

}  // namespace

rank::ThreadState* admit_thread() noexcept {
  const rank::Mode mode = rank::mode.load(std::memory_order_relaxed);
  if (mode != rank::Mode::recording && mode != rank::Mode::paused) return nullptr;
  rank::ThreadState* thread = rank::this_thread ? rank::this_thread : rank::adopt_thread();
  if (thread == nullptr || thread->in_call) return nullptr;
  if (thread->wrapper_state == nullptr) thread->wrapper_state = new (std::nothrow) WrapperThread;
  return thread->wrapper_state == nullptr ? nullptr : thread;
}

segment::PeerRecord* add_peer(rank::ThreadState& thread, std::int32_t peer) noexcept {
  segment::PeerRecord* record = new_peer_record(thread, peer);
  // With the segment full, the traffic still counts, as going to an unknown peer.
  if (record == nullptr && peer != unknown_peer) {
    record = find_peer(thread, unknown_peer);
    if (record == nullptr) record = add_peer(thread, unknown_peer);
  }
  if (record != nullptr) wrapper_thread(thread).peers.put(to_word(peer), 1, record);
  return record;
}

bool add_collective_sample(rank::ThreadState& thread) noexcept {
  const std::uint32_t capacity = CollectiveSampler::capacity_for(world.size);
  auto* record = rank::new_record<segment::CollectiveSampleRecord>(
      capacity * sizeof(segment::CollectiveSample));
  if (record == nullptr) return false;
  record->head.thread = thread.record->head.id;
  record->capacity = capacity;
  rank::publish_record(record->head);
  wrapper_thread(thread).sampler.attach(*record);
  return true;
}

}  // namespace mpitally::pmpi
