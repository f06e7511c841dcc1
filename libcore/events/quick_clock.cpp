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

std::uint64_t QuickClock::consult_system() noexcept {
  constexpr std::uint64_t shortest_calibration_ns = 100'000;
  constexpr std::uint64_t longest_trust_ns = 10'000'000;
  const std::uint64_t now = read_nanoseconds(CLOCK_MONOTONIC);
  if (!has_cycle_counter_ || now - first_.nanoseconds < shortest_calibration_ns) return now;

  latest_ = ClockAnchor::now(ClockSource::cycle_counter);
  const double tick_ns = seconds_per_tick(first_, latest_) * 1e9;
  const std::uint64_t trust_ns = std::min(now - first_.nanoseconds, longest_trust_ns);
  rate_ = static_cast<std::uint64_t>(tick_ns * static_cast<double>(1ULL << rate_shift));
  trusted_ticks_ =
      tick_ns > 0 ? static_cast<std::uint64_t>(static_cast<double>(trust_ns) / tick_ns) : 0;
  return latest_.nanoseconds;
}

}  // namespace mpitally::events
