#include "libcore/events/counter.hpp"

#include <linux/perf_event.h>

#include <algorithm>

#include "libcore/events/machine.hpp"

namespace mpitally::events {

bool counts_the_same(const Counter& first, const Counter& second) {
  return first.type == second.type && first.config == second.config &&
         first.config1 == second.config1 && first.config2 == second.config2 &&
         first.breakpoint_access == second.breakpoint_access && first.levels == second.levels;
}

bool is_clock(const Counter& counter) {
  return counter.type == PERF_TYPE_SOFTWARE &&
         (counter.config == PERF_COUNT_SW_TASK_CLOCK || counter.config == PERF_COUNT_SW_CPU_CLOCK);
}

bool is_task_clock(const Counter& counter) {
  return counter.type == PERF_TYPE_SOFTWARE && counter.config == PERF_COUNT_SW_TASK_CLOCK;
}

bool uses_core_pmu(const Counter& counter) {
  if (counter.type < PERF_TYPE_MAX) {
    return counter.type == PERF_TYPE_HARDWARE || counter.type == PERF_TYPE_HW_CACHE ||
           counter.type == PERF_TYPE_RAW;
  }
  const std::vector<std::string> pmus = core_pmus();
  return std::any_of(pmus.begin(), pmus.end(), [&](const std::string& pmu) {
    return number_in_file(std::string(pmu_folder) + '/' + pmu + "/type") == long{counter.type};
  });
}

bool happens_in_kernel(const Counter& counter) {
  constexpr std::uint64_t cgroup_switches = 11;  // older kernel headers lack its name
  if (counter.type == PERF_TYPE_TRACEPOINT) return true;
  return counter.type == PERF_TYPE_SOFTWARE &&
         (counter.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
          counter.config == PERF_COUNT_SW_CPU_MIGRATIONS || counter.config == cgroup_switches);
}

}  // namespace mpitally::events
