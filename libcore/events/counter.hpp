#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace mpitally::events {

inline constexpr std::size_t max_counters = 64;

// A counter's value, or the difference of two values.
struct CounterReading {
  std::uint64_t value = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;

  CounterReading& operator+=(const CounterReading& other) {
    value += other.value;
    enabled_ns += other.enabled_ns;
    running_ns += other.running_ns;
    return *this;
  }
  // It may wrap round, which a later difference of two such results undoes.
  CounterReading operator-(const CounterReading& other) const {
    return {value - other.value, enabled_ns - other.enabled_ns, running_ns - other.running_ns};
  }
  static void fields(auto& self, auto& visit) {
    visit(self.value, self.enabled_ns, self.running_ns);
  }
};

// Bits for the privilege levels in which a counter counts.
inline constexpr std::uint8_t user_level = 1;
inline constexpr std::uint8_t kernel_level = 2;
inline constexpr std::uint8_t hypervisor_level = 4;
inline constexpr std::uint8_t all_levels = 7;

// One perf event.
struct Counter {
  std::string name;
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  std::uint64_t config1 = 0;
  std::uint64_t config2 = 0;
  std::uint32_t breakpoint_access = 0;
  std::uint8_t levels = user_level;
  // In a plan: neighbours with the same number are scheduled and read together.
  std::uint32_t group = 0;

  static void fields(auto& self, auto& visit) {
    visit(self.name, self.type, self.config, self.config1, self.config2, self.breakpoint_access,
          self.levels, self.group);
  }
};

// Whether the two count the same thing, whatever they are called.
bool counts_the_same(const Counter& first, const Counter& second);
// Whether it counts the nanoseconds for which its thread runs.
bool is_clock(const Counter& counter);
// Whether it is the task clock, for which the CPU time of a process can stand in.
bool is_task_clock(const Counter& counter);
// Whether it takes one of the few counters of a core's PMU.
bool uses_core_pmu(const Counter& counter);
// Whether it would always read 0 if the kernel's share were left out.
bool happens_in_kernel(const Counter& counter);

}  // namespace mpitally::events
