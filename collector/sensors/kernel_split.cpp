#include "collector/sensors/kernel_split.hpp"

#include <algorithm>

namespace mpitally {
namespace {

double portion(double amount, double part, double whole) {
  return whole > 0 ? amount * std::min(part / whole, 1.0) : 0;
}

// What did not fit into the time inside was outside, and no more than fits there.
double within_bounds(double estimate, double total, double inside, double outside) {
  return std::max(std::min({std::max(estimate, total - inside), total, outside}), 0.0);
}

}  // namespace

KernelShares& KernelShares::operator+=(const KernelShares& more) {
  return *this = {kernel + more.kernel, blocked + more.blocked, queued + more.queued};
}

KernelEstimate& KernelEstimate::operator+=(const KernelEstimate& more) {
  whole += more.whole;
  for (const auto& [region, shares] : more.by_region) by_region[region] += shares;
  return *this;
}

// Fits the total's rate in a window to the window's share outside, by least squares. Where that
// share hardly varies the windows tell nothing, and `guess`, which weighs as much as four windows
// that are wholly inside or outside, decides.
double KernelSplit::Batch::part_outside(const Total& total, double guess) const {
  const double share = outside.sum / seconds;
  if (share <= 0 || share >= 1) return share * total.sum;
  const double rate = total.sum / seconds;
  const double guessed_slope = (guess / outside.sum - rate) / (1 - share);
  const double weight = seconds / windows;
  const double slope = (total.weighted - share * total.sum + weight * guessed_slope) /
                       (outside.weighted - share * outside.sum + weight);
  return outside.sum * (rate + slope * (1 - share));
}

KernelEstimate KernelSplit::Batch::estimate() const {
  if (windows == 0) return {};
  KernelShares out;
  double left_outside = outside.sum;
  double left_inside = seconds - outside.sum;

  // Not all stolen time is known as such, so some sleep must have been seen.
  const double awake = running + queued.sum + std::max(stolen, 0.0);
  const double asleep = seen_asleep > 0 ? std::max(seconds - awake, 0.0) : 0;
  out.blocked = within_bounds(portion(asleep, seen_asleep_outside, seen_asleep), asleep,
                              left_inside, left_outside);
  left_outside -= out.blocked;
  left_inside = std::max(left_inside - (asleep - out.blocked), 0.0);

  // The scheduler takes a CPU away whatever the thread is doing.
  const double evenly = portion(queued.sum, left_outside, left_outside + left_inside);
  out.queued = within_bounds(part_outside(queued, evenly), queued.sum, left_inside, left_outside);
  left_outside -= out.queued;
  left_inside = std::max(left_inside - (queued.sum - out.queued), 0.0);

  // Writes, and an MPI that yields or copies through the kernel, may be all system time. So the
  // guess is only what cannot have been theirs, or what page faults account for.
  constexpr double page_fault_seconds = 2e-6;
  const double guess =
      within_bounds(page_faults * page_fault_seconds, system.sum, left_inside, left_outside);
  out.kernel = within_bounds(part_outside(system, guess), system.sum, left_inside, left_outside);

  KernelEstimate result{out};
  for (const auto& [region, part] : seen.by_region) {
    result.by_region[region] = {portion(out.kernel, part.kernel, seen.whole.kernel),
                                portion(out.blocked, part.blocked, seen.whole.blocked),
                                portion(out.queued, part.queued, seen.whole.queued)};
  }
  return result;
}

void KernelSplit::add(const KernelWindow& window) {
  constexpr int windows_a_batch = 128;
  if (!(window.seconds > 0)) return;
  has_windows_ = true;
  const double share = std::clamp(window.outside / window.seconds, 0.0, 1.0);
  const auto add_to = [share](Total& total, double amount) {
    total = {total.sum + amount, total.weighted + share * amount};
  };
  batch_.seconds += window.seconds;
  add_to(batch_.outside, share * window.seconds);
  add_to(batch_.system, window.system);
  add_to(batch_.queued, window.queued);
  batch_.running += window.running;
  batch_.stolen += window.stolen;
  batch_.page_faults += window.page_faults;
  const double asleep = window.is_asleep ? window.seconds : 0;
  batch_.seen_asleep += asleep;
  if (window.is_outside) {
    batch_.seen_asleep_outside += asleep;
    const KernelShares seen{window.is_asleep ? 0 : window.system, asleep, window.queued};
    batch_.seen.whole += seen;
    if (window.region >= 0) batch_.seen.by_region[window.region] += seen;
  }
  if (++batch_.windows < windows_a_batch) return;
  settled_ += batch_.estimate();
  batch_ = {};
}

KernelEstimate KernelSplit::estimate() const {
  return batch_.estimate() += settled_;
}

}  // namespace mpitally
