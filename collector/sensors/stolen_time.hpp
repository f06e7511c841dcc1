#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "collector/sensors/kernel_split.hpp"

namespace mpitally {

// Time that a hypervisor takes from a thread is neither running nor queued, just like sleep. It is
// told apart by the kernel's count of the thread's sleeps, which is dear to read.
class StolenTime {
 public:
  // The seconds that turn out to be stolen by the end of `window`. The kernel adds a wait for a CPU
  // to its total only once it is over, so a negative answer takes back an earlier one.
  template <class CountSleeps>
  double found_in(const KernelWindow& window, CountSleeps count_sleeps) {
    constexpr double longest_tick = 0.01;  // the total of a running thread is that far behind
    missing_ = window.is_asleep ? 0 : missing_ + window.seconds - window.running - window.queued;
    if (std::abs(missing_) <= longest_tick) return 0;
    const double missing = std::exchange(missing_, 0);
    const std::optional<std::int64_t> before = std::exchange(sleeps_, count_sleeps());
    return before && before == sleeps_ ? missing : 0;
  }

 private:
  double missing_ = 0;
  std::optional<std::int64_t> sleeps_;
};

}  // namespace mpitally
