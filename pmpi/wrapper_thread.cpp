#include "pmpi/wrapper_thread.hpp"

#include <atomic>
#include <mutex>

#include "libcore/rank/lifecycle.hpp"
#include "libcore/rank/records.hpp"
#include "pmpi/handle_table.hpp"

namespace mpitally::pmpi {
namespace {

// has_room_for_peer bounds the rows, so the table needs no share of its own.
constinit rank::Tally<PeerRow> peer_tally(1);
constinit std::atomic<std::size_t> peers_added{0};

constinit std::mutex marks_lock;
constinit HandleTable<Marks*> all_marks;

// A rank may hear from every other, and each takes private memory as well as a row.
bool has_room_for_peer() {
  constexpr std::size_t bytes_a_peer = 512;
  if (peers_added.fetch_add(1, std::memory_order_relaxed) < rank::segment_bytes() / bytes_a_peer)
    return true;
  rank::count_incident(segment::Incident::memory_full);
  return false;
}

Marks* marks_of_peer(std::int32_t peer) {
  const std::lock_guard guard(marks_lock);
  auto* slot = all_marks.insert(2 * to_word(peer) + 1);
  if (slot != nullptr && slot->value == nullptr) slot->value = new (std::nothrow) Marks{};
  return slot != nullptr ? slot->value : nullptr;
}

}  // namespace

rank::ThreadState* admit_thread() noexcept {
  const rank::Mode mode = rank::mode.load(std::memory_order_relaxed);
  if (mode != rank::Mode::recording && mode != rank::Mode::paused) return nullptr;
  rank::ThreadState* thread = rank::this_thread ? rank::this_thread : rank::adopt_thread();
  if (thread == nullptr || thread->in_call) return nullptr;
  if (thread->wrapper_state == nullptr) {
    thread->wrapper_state = new (std::nothrow) WrapperThread;
    thread->ring.attach();
  }
  return thread->wrapper_state == nullptr ? nullptr : thread;
}

Peer* add_peer(rank::ThreadState& thread, std::int32_t peer, bool needs_row) noexcept {
  Peer* known = wrapper_thread(thread).peers.find(to_word(peer), 1);
  if (known == nullptr) {
    if (!has_room_for_peer()) return nullptr;
    std::unique_ptr<Peer> added(new (std::nothrow) Peer{marks_of_peer(peer)});
    if (!added || added->marks == nullptr ||
        !wrapper_thread(thread).peers.put(to_word(peer), 1, added.get()))
      return nullptr;
    known = added.release();
  }
  if (needs_row && known->row == nullptr) known->row = peer_tally.new_row(thread, {.number = peer});
  return needs_row && known->row == nullptr ? nullptr : known;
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
