#include "libcore/rank/call_ring.hpp"

#include <bit>

#include "libcore/rank/records.hpp"
#include "libcore/rank/session.hpp"

namespace mpitally::rank {
namespace {

constinit std::atomic<std::size_t> ring_bytes = 0;

// The first threads get rings that hold a window, or what a trace gathers between two visits of the
// collector. Later ones keep only their last calls, while there is room for those.
std::size_t choose_ring_entries(std::size_t segment_bytes, bool is_tracing) {
  constexpr std::size_t entry = sizeof(segment::RingEntry);
  constexpr std::size_t few = 256;
  const std::size_t share = segment_bytes / (is_tracing ? 4 : 32);
  const std::size_t many =
      std::min<std::size_t>(is_tracing ? 1 << 18 : 1 << 12, std::bit_floor(share / 4 / entry));
  const std::size_t wanted = ring_bytes + many * entry <= share / 2 ? many : std::min(few, many);
  return (ring_bytes += wanted * entry) <= share ? wanted : 0;
}

}  // namespace

void CallRing::attach() noexcept {
  constexpr std::uint64_t short_region = 1 << 15;  // 10 to 30 microseconds
  const Session* session = current_session();
  if (session == nullptr || entries_ != &spare_) return;
  const bool is_tracing = session->settings.trace;
  const std::size_t capacity = choose_ring_entries(session->segment.size(), is_tracing);
  if (capacity == 0) return;
  auto* record = new_record<segment::RingRecord>(capacity * sizeof(segment::RingEntry));
  if (record == nullptr) return;
  record->capacity = static_cast<std::uint32_t>(capacity);
  publish_record(record->head);
  entries_ = segment::tail<segment::RingEntry>(record);
  written_ = &record->written;
  mask_ = capacity - 1;
  polls_seen_ = Ticks{};
  too_short_ = is_tracing ? 0 : short_region;
}

void CallRing::add_first_poll(segment::RecordId call, Ticks start, Ticks duration) noexcept {
  const std::uint64_t end = count(start) + count(duration);
  // Far fewer polls fit into a long pause than the entry's count has room for.
  if (polls_seen_ != Ticks{} && count(start) - polls_->second.get() <= long_pause &&
      polls_->third.get() < one_poll << 31) {
    extend_polls(start, duration);
  } else {
    polls_ = &entries_[written_->get() & mask_];
    add(segment::entry_head(segment::EntryKind::polls, 0, count(duration)), count(start), end,
        static_cast<std::uint32_t>(call) + one_poll);
  }
  polls_seen_ = Ticks{end};
}

}  // namespace mpitally::rank
