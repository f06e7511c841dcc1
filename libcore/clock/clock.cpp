#include "libcore/clock/clock.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "libcore/system/small_file.hpp"

namespace mpitally {
namespace {

// The kernel watches its clock sources, and withdraws one that drifts or differs between cores.
[[maybe_unused]] bool kernel_withdrew(const std::string& source) {
  const auto offered =
      read_small_file("/sys/devices/system/clocksource/clocksource0/available_clocksource");
  return offered && (' ' + *offered).find(' ' + source + ' ') == std::string::npos;
}

}  // namespace

Ticks read_system_clock() {
  return Ticks{read_nanoseconds(CLOCK_MONOTONIC)};
}

std::string cycle_counter_fault() {
#if defined(__x86_64__)
  constexpr unsigned power_management_leaf = 0x80000007;
  constexpr unsigned invariant_counter = 1U << 8;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (__get_cpuid(power_management_leaf, &eax, &ebx, &ecx, &edx) == 0 ||
      (edx & invariant_counter) == 0) {
    return "the CPU does not promise that its time-stamp counter runs at a constant rate";
  }
  return kernel_withdrew("tsc") ? "the kernel does not trust the time-stamp counter" : "";
#elif defined(__aarch64__)
  return kernel_withdrew("arch_sys_counter") ? "the kernel does not offer the generic timer" : "";
#else
  return "mpitally reads the cycle counter only on x86-64 and AArch64";
#endif
}

ClockAnchor ClockAnchor::now(ClockSource source) {
  if (source == ClockSource::system) {
    const Ticks ticks = read_system_clock();
    return {ticks, count(ticks)};
  }
  // The tightest of several brackets, since any one may hold an interrupt.
  ClockAnchor best;
  std::uint64_t narrowest = UINT64_MAX;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const Ticks before = read_cycle_counter();
    const std::uint64_t nanoseconds = read_nanoseconds(CLOCK_MONOTONIC);
    const std::uint64_t width = count(elapsed(before, read_cycle_counter()));
    if (width < narrowest) {
      narrowest = width;
      best = {Ticks{count(before) + width / 2}, nanoseconds};
    }
  }
  return best;
}

double seconds_per_tick(const ClockAnchor& earlier, const ClockAnchor& later) {
  const std::uint64_t ticks = count(elapsed(earlier.ticks, later.ticks));
  if (ticks == 0 || later.nanoseconds < earlier.nanoseconds) return 0;
  return static_cast<double>(later.nanoseconds - earlier.nanoseconds) * 1e-9 /
         static_cast<double>(ticks);
}

}  // namespace mpitally
