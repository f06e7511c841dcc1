#include "analysis/compare/difference.hpp"

#include <algorithm>
#include <cmath>

namespace mpitally::analysis {
namespace {

// Smaller changes of a part's time, as a share of the run's, are not worth a line.
constexpr double least_share_of_run = 0.01;
constexpr double least_change_of_count = 0.01;

using Sample = std::vector<double>;

Sample log_seconds_of(const std::vector<Run>& runs) {
  Sample sample;
  for (const Run& run : runs) sample.push_back(std::log(run.seconds));
  return sample;
}

Sample sample_of(const std::vector<Run>& runs, const Part& part, double PartCost::*quantity) {
  Sample sample;
  for (const Run& run : runs) sample.push_back(run.cost_of(part).*quantity);
  return sample;
}

PartCost mean_cost(const std::vector<Run>& runs, const Part& part) {
  return {mean_of(sample_of(runs, part, &PartCost::seconds)),
          mean_of(sample_of(runs, part, &PartCost::calls)),
          mean_of(sample_of(runs, part, &PartCost::bytes))};
}

// Counts are mostly exact, so a gap between all runs of one side and all of the other is enough.
bool count_changed(const Difference& difference, const Part& part, double PartCost::*count) {
  const auto above = [](const Sample& upper, const Sample& lower) {
    return *std::min_element(upper.begin(), upper.end()) >
           *std::max_element(lower.begin(), lower.end()) * (1 + least_change_of_count);
  };
  const Sample base = sample_of(difference.base, part, count);
  const Sample changed = sample_of(difference.changed, part, count);
  return above(base, changed) || above(changed, base);
}

std::vector<PartChange> changes_of(const Difference& difference, const std::vector<Part>& parts) {
  const double least_seconds = least_share_of_run * difference.base_seconds;
  std::vector<PartChange> changes;
  double tests = 0;
  for (const Part& part : parts) {
    const PartChange& change = changes.emplace_back(
        PartChange{part, mean_cost(difference.base, part), mean_cost(difference.changed, part)});
    if (std::max(change.base.seconds, change.changed.seconds) >= least_seconds) ++tests;
  }
  // Bonferroni's rule: the chance of naming any unchanged part stays that of a single test.
  const double confidence = 1 - (1 - difference_confidence) / std::max(tests, 1.0);
  for (PartChange& change : changes) {
    change.seconds = difference_of_means(
        sample_of(difference.base, change.part, &PartCost::seconds),
        sample_of(difference.changed, change.part, &PartCost::seconds), confidence);
    const bool within_noise = change.seconds.low <= 0 && change.seconds.high >= 0;
    change.time_changed =
        !within_noise && std::abs(change.seconds.estimate) >=
                             std::max(least_seconds, difference.threshold * change.base.seconds);
    change.calls_changed = count_changed(difference, change.part, &PartCost::calls);
    change.bytes_changed = count_changed(difference, change.part, &PartCost::bytes);
  }
  std::erase_if(changes, [](const PartChange& change) {
    return !change.time_changed && !change.calls_changed && !change.bytes_changed;
  });
  std::stable_sort(changes.begin(), changes.end(), [](const auto& a, const auto& b) {
    return std::fmax(std::abs(a.seconds.estimate), 0) > std::fmax(std::abs(b.seconds.estimate), 0);
  });
  return changes;
}

// A pattern such as *.h5 easily takes in the other side too, which makes the sides look alike.
void warn_of_shared_runs(Difference& difference) {
  for (const Run& run : difference.changed) {
    const auto is_same = [&](const Run& other) { return other.job == run.job; };
    if (std::any_of(difference.base.begin(), difference.base.end(), is_same)) {
      difference.warnings.push_back(run.file + " is on both sides, which hides differences.");
    }
  }
}

}  // namespace

Difference compare_runs(std::vector<Run> base, std::vector<Run> changed, double threshold) {
  Difference difference{std::move(base), std::move(changed), threshold};
  drop_repeated_runs(difference.base, difference.warnings);
  drop_repeated_runs(difference.changed, difference.warnings);
  warn_of_shared_runs(difference);
  std::vector<Run> all = difference.base;
  all.insert(all.end(), difference.changed.begin(), difference.changed.end());
  warn_of_unlike_runs(all, {}, difference.warnings);

  // Noise in run times is a factor rather than a sum, so the test is on their logarithms.
  const Sample before = log_seconds_of(difference.base);
  const Sample after = log_seconds_of(difference.changed);
  const Interval logs = difference_of_means(before, after, difference_confidence);
  difference.base_seconds = std::exp(mean_of(before));
  difference.changed_seconds = std::exp(mean_of(after));
  difference.slowdown = {std::expm1(logs.estimate), std::expm1(logs.low), std::expm1(logs.high)};

  // A run that was cut short looks fast: it must neither pass a gate nor set its standard.
  const auto complete = [](const std::vector<Run>& runs) {
    return std::all_of(runs.begin(), runs.end(), [](const Run& run) { return run.complete; });
  };
  if (difference.slowdown.low > threshold && complete(difference.base)) {
    difference.verdict = Verdict::regression;
  } else if (difference.slowdown.high <= threshold && complete(difference.changed)) {
    difference.verdict = Verdict::no_regression;
  }
  difference.changes = changes_of(difference, parts_of(all));
  return difference;
}

}  // namespace mpitally::analysis
