#pragma once

#include "libcore/rank/private_api.hpp"
#include "libcore/segment/ring.hpp"

namespace mpitally::rank {

// A thread's end of its ring. Without room in the segment it writes to an entry of its own.
class CallRing {
 public:
  CallRing() = default;
  CallRing(const CallRing&) = delete;
  CallRing& operator=(const CallRing&) = delete;

  // Does nothing the second time.
  MPITALLY_PRIVATE_API void attach() noexcept;

  [[gnu::always_inline]] void add(std::uint64_t head, std::uint64_t first, std::uint64_t second,
                                  std::uint64_t third) {
    const std::uint64_t number = written_->get();
    segment::RingEntry& entry = entries_[number & mask_];
    entry.head.set(head);
    entry.first.set(first);
    entry.second.set(second);
    entry.third.set(third);
    written_->publish(number + 1);
    polls_seen_ = Ticks{};
  }

  [[gnu::always_inline]] void add_call(segment::RecordId call, Ticks start, Ticks duration) {
    add(segment::entry_head(segment::EntryKind::call), count(start), count(start) + count(duration),
        static_cast<std::uint32_t>(call));
  }

  // A loop of polls would soon push all else out, so it takes one entry.
  [[gnu::always_inline]] void add_failed_poll(segment::RecordId call, Ticks start, Ticks duration) {
    if (count(start) - count(polls_seen_) <= long_pause) [[likely]] {
      return extend_polls(start, duration);
    }
    add_first_poll(call, start, duration);
  }

  [[gnu::always_inline]] void add_region(segment::RecordId region, Ticks start, Ticks end) {
    if (count(end) - count(start) <= too_short_) [[likely]] {
      return;
    }
    add(segment::entry_head(segment::EntryKind::region), count(start), count(end),
        static_cast<std::uint32_t>(region));
  }

 private:
  static constexpr std::uint64_t long_pause = 1 << 18;  // 0.1 to 0.3 ms
  static constexpr std::uint64_t one_poll = segment::halves(0, 1);

  [[gnu::always_inline]] void extend_polls(Ticks start, Ticks duration) {
    segment::RingEntry& entry = *polls_;
    entry.head.add(count(duration) << 8);
    entry.second.set(count(start) + count(duration));
    entry.third.add(one_poll);
  }

  // The first for some time, or since another entry.
  MPITALLY_PRIVATE_API void add_first_poll(segment::RecordId call, Ticks start,
                                           Ticks duration) noexcept;

  segment::RingEntry* entries_ = &spare_;
  std::uint64_t mask_ = 0;
  segment::Total* written_ = &spare_count_;
  // When one of the polls in that entry ended; 0 unless it is the newest entry.
  Ticks polls_seen_{};
  segment::RingEntry* polls_ = nullptr;
  std::uint64_t too_short_ = UINT64_MAX;  // a region of no more ticks gets no entry
  segment::RingEntry spare_{};
  segment::Total spare_count_{};
};

}  // namespace mpitally::rank
