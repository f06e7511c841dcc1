#include "collector/sampling/ring_budget.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "libcore/system/small_file.hpp"

namespace mpitally::sampling {

std::size_t page_bytes() {
  return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

RingBudget RingBudget::of_this_host() {
  const auto cpus = static_cast<std::size_t>(std::max(::sysconf(_SC_NPROCESSORS_ONLN), 1L));
  const auto kilobytes = read_small_file("/proc/sys/kernel/perf_event_mlock_kb").value_or("516");
  std::size_t bytes = std::strtoul(kilobytes.c_str(), nullptr, 10) * 1024 * cpus;
  rlimit limit{};
  if (::getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
    bytes = std::min<std::size_t>(bytes, limit.rlim_cur);
  }
  return {bytes / 2 / page_bytes(), cpus};
}

std::size_t RingBudget::take(std::size_t wanted, bool main_thread) {
  // A rank on each CPU, and beside it the helper threads of its MPI library.
  const std::size_t expected_rings = 4 * cpus_;
  std::size_t pages = wanted;
  while (pages > 1 && (pages + 1) * expected_rings > free_) pages /= 2;
  const std::size_t reserved = main_thread ? 0 : pages_ / 4;
  if (pages + 1 + reserved > free_) return 0;
  free_ -= pages + 1;
  return pages;
}

}  // namespace mpitally::sampling
