#pragma once

#include <cstdint>
#include <ctime>
#include <string>

namespace mpitally {

// A reading of a ClockSource, or the difference of two.
enum class Ticks : std::uint64_t {};

constexpr std::uint64_t count(Ticks ticks) {
  return static_cast<std::uint64_t>(ticks);
}

// Never negative, though two cores' counters may differ by a few ticks.
constexpr Ticks elapsed(Ticks from, Ticks to) {
  return Ticks{to > from ? count(to) - count(from) : 0};
}

enum class ClockSource : std::uint8_t { cycle_counter, system };

inline std::uint64_t read_nanoseconds(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
         static_cast<std::uint64_t>(time.tv_nsec);
}

inline Ticks read_cycle_counter() {
#if defined(__x86_64__)
  return Ticks{__builtin_ia32_rdtsc()};
#elif defined(__aarch64__)
  std::uint64_t value = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(value));
  return Ticks{value};
#else
  return Ticks{read_nanoseconds(CLOCK_MONOTONIC)};
#endif
}

Ticks read_system_clock();

inline Ticks read_clock(ClockSource source) {
  if (source == ClockSource::cycle_counter) [[likely]] {
    return read_cycle_counter();
  }
  return read_system_clock();
}

// Why this host's cycle counter cannot serve as a clock; empty if it can.
std::string cycle_counter_fault();

// One instant on a ClockSource and on CLOCK_MONOTONIC. Two of them calibrate the source, so a rank
// never waits for a calibration, and the longer a job runs the better its calibration is.
struct ClockAnchor {
  Ticks ticks{};
  std::uint64_t nanoseconds = 0;

  static ClockAnchor now(ClockSource source);
  static void fields(auto& self, auto& visit) { visit(self.ticks, self.nanoseconds); }
};

double seconds_per_tick(const ClockAnchor& earlier, const ClockAnchor& later);

// Seconds since 1970.
inline double unix_time() {
  return static_cast<double>(read_nanoseconds(CLOCK_REALTIME)) * 1e-9;
}

}  // namespace mpitally
