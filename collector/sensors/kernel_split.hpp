// The kernel says how long a thread ran in the kernel, slept and was queued, but not whether that
// was inside MPI, a write or another exact activity. This works out the part that was outside them,
// from many short windows in which both the kernel's totals and the exact time are known.
#pragma once

#include <cstdint>
#include <map>

namespace mpitally {

// In seconds.
struct KernelShares {
  double kernel = 0;
  double blocked = 0;
  double queued = 0;

  KernelShares& operator+=(const KernelShares& more);
};

// What a thread did between two glances.
struct KernelWindow {
  double seconds = 0;
  double outside = 0;  // of those, outside the exact activities
  double running = 0;
  double system = 0;
  double queued = 0;
  double page_faults = 0;
  // At the second glance.
  bool is_asleep = false;
  bool is_outside = true;
  std::int64_t region = -1;  // the innermost open one, if the thread is outside
  double stolen = 0;         // by a hypervisor, as far as that is known
};

struct KernelEstimate {
  KernelShares whole;
  std::map<std::int64_t, KernelShares> by_region;

  KernelEstimate& operator+=(const KernelEstimate& more);
};

class KernelSplit {
 public:
  void add(const KernelWindow& window);
  bool is_empty() const { return !has_windows_; }
  KernelEstimate estimate() const;

 private:
  // One of the kernel's totals, and its sum weighted by each window's share outside.
  struct Total {
    double sum = 0;
    double weighted = 0;
  };
  // Programs change their habits, so each run of windows is judged by itself.
  struct Batch {
    int windows = 0;
    double seconds = 0;
    Total outside, system, queued;
    double running = 0;
    double stolen = 0;
    double page_faults = 0;
    double seen_asleep = 0;
    double seen_asleep_outside = 0;
    KernelEstimate seen;  // at the glances that found the thread outside

    double part_outside(const Total& total, double guess) const;
    KernelEstimate estimate() const;
  };

  bool has_windows_ = false;
  KernelEstimate settled_;
  Batch batch_;
};

}  // namespace mpitally
