#include "libcore/events/quick_clock.hpp"

#include <algorithm>

namespace mpitally::events {
namespace {

bool cycle_counter_is_sound() {
  static const bool sound = cycle_counter_fault().empty();
  return sound;
}

}  // namespace

QuickClock::QuickClock() : has_cycle_counter_(cycle_counter_is_sound()) {
  if (has_cycle_counter_) first_ = ClockAnchor::now(ClockSource::cycle_counter);
}

std::uint64_t QuickClock::consult_system(Ticks now) noexcept {
  constexpr std::uint64_t longest_trust_ns = 10'000'000;
  if (!has_cycle_counter_) return read_nanoseconds(CLOCK_MONOTONIC);

  latest_ = ClockAnchor::now(ClockSource::cycle_counter);
  const double tick_ns = seconds_per_tick(first_, latest_) * 1e9;
  // A rate is good to one reading's error for as long again as it was measured.
  const auto trust_ns = std::min(latest_.nanoseconds - first_.nanoseconds, longest_trust_ns);
  rate_ = static_cast<std::uint64_t>(tick_ns * static_cast<double>(1ULL << rate_shift));
  trusted_ticks_ =
      tick_ns > 0 ? static_cast<std::uint64_t>(static_cast<double>(trust_ns) / tick_ns) : 0;
  const double late_ns = static_cast<double>(count(elapsed(now, latest_.ticks))) * tick_ns;
  return latest_.nanoseconds - static_cast<std::uint64_t>(late_ns);
}

}  // namespace mpitally::events
