#include "analysis/compare/difference.hpp"

#include <algorithm>
#include <cmath>

namespace mpitally::analysis {
namespace {

// Smaller changes of a part's time, as a share of the run's, are not worth a line.
constexpr double least_share_of_run = 0.01;
constexpr double least_change_of_count = 0.01;
// Loading a program takes more or less by so much, from one run to the next.
constexpr double least_change_outside = 0.1;

using Sample = std::vector<double>;

Sample log_seconds_of(const std::vector<Run>& runs, const std::vector<Part>& outside) {
  Sample sample;
  for (const Run& run : runs) {
    double seconds = run.seconds;
    for (const Part& part : outside) seconds += run.cost_of(part).seconds;
    sample.push_back(std::log(seconds));
  }
  return sample;
}

// Noise in run times is a factor rather than a sum, so the test is on their logarithms.
WholeChange compare_seconds(const Difference& difference, const std::vector<Part>& outside) {
  const Sample before = log_seconds_of(difference.base, outside);
  const Sample after = log_seconds_of(difference.changed, outside);
  const Interval logs = difference_of_means(before, after, difference_confidence);
  return {std::exp(mean_of(before)),
          std::exp(mean_of(after)),
          {std::expm1(logs.estimate), std::expm1(logs.low), std::expm1(logs.high)}};
}

// A run that was cut short looks fast: it must neither pass a gate nor set its standard.
Verdict judge_slowdown(const Difference& difference, const Interval& slowdown) {
  if (slowdown.low > difference.threshold && std::ranges::all_of(difference.base, &Run::complete))
    return Verdict::regression;
  if (slowdown.high <= difference.threshold &&
      std::ranges::all_of(difference.changed, &Run::complete))
    return Verdict::no_regression;
  return Verdict::inconclusive;
}

// Of the runs that measured the part, so that one which did not takes nothing away.
Sample sample_of(const std::vector<Run>& runs, const Part& part, double PartCost::*quantity) {
  Sample sample;
  for (const Run& run : runs) {
    if (run.measures(part)) sample.push_back(run.cost_of(part).*quantity);
  }
  return sample;
}

PartCost mean_cost(const std::vector<Run>& runs, const Part& part) {
  const Sample variances = sample_of(runs, part, &PartCost::variance);
  return {mean_of(sample_of(runs, part, &PartCost::seconds)),
          mean_of(sample_of(runs, part, &PartCost::calls)),
          mean_of(sample_of(runs, part, &PartCost::bytes)),
          mean_of(variances) / static_cast<double>(variances.size())};
}

// Counts are mostly exact, so a gap between all runs of one side and all of the other is enough.
bool sides_are_apart(const Difference& difference, const Part& part, double PartCost::*quantity,
                     double least_change) {
  const auto above = [&](const Sample& upper, const Sample& lower) {
    return std::ranges::min(upper) > std::ranges::max(lower) * (1 + least_change);
  };
  const Sample base = sample_of(difference.base, part, quantity);
  const Sample changed = sample_of(difference.changed, part, quantity);
  return above(base, changed) || above(changed, base);
}

// Regions, calls and functions are tested as one family, and each other kind as its own.
Part::Kind family_of(Part::Kind kind) {
  return kind == Part::call || kind == Part::function ? Part::region : kind;
}

void test_change(const Difference& difference, double confidence, PartChange& change) {
  const Part& part = change.part;
  change.seconds =
      difference_of_means(sample_of(difference.base, part, &PartCost::seconds),
                          sample_of(difference.changed, part, &PartCost::seconds), confidence);
  change.is_large = std::abs(change.seconds.estimate) >=
                    std::max({least_share_of_run * difference.base_seconds,
                              difference.threshold * change.base.seconds,
                              part.kind == Part::outside ? least_change_outside : 0,
                              2 * std::sqrt(change.base.variance + change.changed.variance)});
  change.time_changed = change.is_large && !(change.seconds.low <= 0 && change.seconds.high >= 0);
  change.in_every_run = sides_are_apart(difference, part, &PartCost::seconds, 0);
  const double least = part.kind == Part::event
                           ? std::max(difference.threshold, least_change_of_count)
                           : least_change_of_count;
  change.calls_changed = sides_are_apart(difference, part, &PartCost::calls, least);
  change.bytes_changed = sides_are_apart(difference, part, &PartCost::bytes, least);
  for (const auto* side : {&difference.base, &difference.changed}) {
    for (const Run& run : *side) change.is_estimate |= run.estimates(part);
  }
}

std::vector<PartChange> changes_of(const Difference& difference, const std::vector<Part>& parts) {
  std::vector<PartChange> changes;
  std::map<Part::Kind, double> tests;
  for (const Part& part : parts) {
    const auto measures = [&](const Run& run) { return run.measures(part); };
    if (std::ranges::none_of(difference.base, measures) ||
        std::ranges::none_of(difference.changed, measures)) {
      continue;
    }
    const PartChange& change = changes.emplace_back(
        PartChange{part, mean_cost(difference.base, part), mean_cost(difference.changed, part)});
    const double seconds = std::max(change.base.seconds, change.changed.seconds);
    if (seconds >= least_share_of_run * difference.base_seconds) ++tests[family_of(part.kind)];
  }
  // Bonferroni's rule: the chance of calling any unchanged part changed stays that of one test.
  for (PartChange& change : changes) {
    const double family = std::max(tests[family_of(change.part.kind)], 1.0);
    test_change(difference, 1 - (1 - difference_confidence) / family, change);
  }
  std::erase_if(changes, [](const PartChange& change) {
    return !change.is_large && !change.calls_changed && !change.bytes_changed;
  });
  std::stable_sort(changes.begin(), changes.end(), [](const auto& a, const auto& b) {
    return std::fmax(std::abs(a.seconds.estimate), 0) > std::fmax(std::abs(b.seconds.estimate), 0);
  });
  return changes;
}

// One slow start among the runs is the machine's doing, so all runs of a side must have changed.
bool has_changed_outside(const Difference& difference, const PartChange& change) {
  if (change.part.kind != Part::outside || !change.is_large) return false;
  const Sample base = sample_of(difference.base, change.part, &PartCost::seconds);
  const Sample changed = sample_of(difference.changed, change.part, &PartCost::seconds);
  return base.size() == difference.base.size() && changed.size() == difference.changed.size() &&
         std::max(std::ranges::min(changed) - std::ranges::max(base),
                  std::ranges::min(base) - std::ranges::max(changed)) >= least_change_outside;
}

// A quicker start does not excuse a regression of the run itself.
void judge_the_whole(Difference& difference) {
  std::vector<Part> outside;
  for (const PartChange& change : difference.changes) {
    if (has_changed_outside(difference, change)) outside.push_back(change.part);
  }
  if (outside.empty()) return;
  const WholeChange whole = compare_seconds(difference, outside);
  const Verdict verdict = judge_slowdown(difference, whole.slowdown);
  if (difference.verdict == Verdict::regression && verdict != Verdict::regression) return;
  difference.whole = whole;
  difference.verdict = verdict;
}

Cause cause_of(const Difference& difference) {
  const double slowdown = difference.judged().slowdown.estimate;
  if (std::abs(slowdown) < std::max(difference.threshold, least_share_of_run)) return {};
  const auto mean = [](const std::vector<Run>& runs, double Run::*quantity) {
    Sample sample;
    for (const Run& run : runs) sample.push_back(run.*quantity);
    return mean_of(sample);
  };
  const auto change_of = [&](double Run::*quantity) {
    return mean(difference.changed, quantity) - mean(difference.base, quantity);
  };
  std::vector<Excess> excesses;
  const double sign = std::copysign(1.0, slowdown);
  for (const PartChange& change : difference.changes) {
    const Excess excess{change.part, change.seconds.estimate, change.is_estimate};
    if (difference.whole && has_changed_outside(difference, change) &&
        sign * excess.seconds > std::max(sign * change_of(&Run::seconds), 0.0))
      return {.seconds = excess.seconds, .outside = excess};
    if (change.is_large) excesses.push_back(excess);
  }
  return find_cause(excesses, change_of(&Run::seconds), change_of(&Run::imbalance_seconds));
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
  std::vector<Run*> both_sides;
  for (auto* side : {&difference.base, &difference.changed}) {
    for (Run& run : *side) both_sides.push_back(&run);
  }
  align_parts(both_sides);
  std::vector<Run> all = difference.base;
  all.insert(all.end(), difference.changed.begin(), difference.changed.end());
  warn_of_unlike_runs(all, {}, difference.warnings);

  const WholeChange of_run = compare_seconds(difference, {});
  difference.base_seconds = of_run.base_seconds;
  difference.changed_seconds = of_run.changed_seconds;
  difference.slowdown = of_run.slowdown;
  difference.verdict = judge_slowdown(difference, difference.slowdown);
  difference.changes = changes_of(difference, parts_of(all));
  judge_the_whole(difference);
  difference.cause = cause_of(difference);
  drop_outer_paths(difference.changes, [](const auto& change) { return change.seconds.estimate; });
  tell_paths_apart(difference.changes);
  return difference;
}

}  // namespace mpitally::analysis
