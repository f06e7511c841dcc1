#include "analysis/compare/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

namespace mpitally::analysis {
namespace {

constexpr double acceptable_efficiency = 0.8;
constexpr double least_loss = 0.02;  // of the time at the explained size
constexpr std::size_t sizes_for_a_law = 3;

using RunQuantity = std::function<double(const Run&)>;

bool is_of(const ScalingStep& step, const Run& run) {
  return run.ranks == step.ranks && run.threads == step.threads;
}

// Over the runs for which it is known.
double mean_at(const Scaling& scaling, const ScalingStep& step, const RunQuantity& quantity) {
  std::vector<double> values;
  for (const Run& run : scaling.runs) {
    if (is_of(step, run) && !std::isnan(quantity(run))) values.push_back(quantity(run));
  }
  return mean_of(values);
}

double growth_in_cores(const Scaling& scaling, const ScalingStep& step) {
  return static_cast<double>(step.cores()) / static_cast<double>(scaling.runs.front().cores());
}

// What a time at the smallest size would be multiplied by, if it scaled perfectly.
double ideal_factor(const Scaling& scaling, const ScalingStep& step) {
  return scaling.kind == ScalingKind::strong ? 1 / growth_in_cores(scaling, step) : 1;
}

// At the explained size.
double beyond_ideal(const Scaling& scaling, const RunQuantity& seconds) {
  const ScalingStep& largest = scaling.explained();
  return mean_at(scaling, largest, seconds) -
         mean_at(scaling, scaling.steps.front(), seconds) * ideal_factor(scaling, largest);
}

RunQuantity seconds_in(const Part& part) {
  return [part](const Run& run) {
    return run.measures(part) ? run.cost_of(part).seconds : not_measured;
  };
}

std::vector<ScalingStep> steps_of(const Scaling& scaling) {
  std::vector<ScalingStep> steps;
  for (const Run& run : scaling.runs) {
    if (steps.empty() || !is_of(steps.back(), run)) steps.push_back({run.ranks, run.threads});
    ++steps.back().runs;
    steps.back().shared_cpus |= run.shared_cpus();
  }
  for (ScalingStep& step : steps) {
    const double ideal = ideal_factor(scaling, step);
    step.seconds = mean_at(scaling, step, &Run::seconds);
    step.ideal_seconds = steps.front().seconds * ideal;
    step.efficiency = step.ideal_seconds / step.seconds;
    step.speedup = step.efficiency * growth_in_cores(scaling, step);
    step.load_balance = mean_at(scaling, step, &Run::load_balance);
    step.communication = mean_at(scaling, step, &Run::communication);
    step.hybrid = mean_at(scaling, step, &Run::hybrid);
    step.computation = mean_at(scaling, steps.front(), &Run::useful_seconds) * ideal /
                       mean_at(scaling, step, &Run::useful_seconds);
  }
  return steps;
}

// By size, without the runs that shared CPUs. The fit squares them, so it gets only times that a
// job could take.
std::vector<Timing> timings_of(const Scaling& scaling, const RunQuantity& seconds) {
  std::vector<Timing> timings;
  for (const Run& run : scaling.runs) {
    const double time = seconds(run);
    if (run.shared_cpus() || !(time > 1e-15 && time < 1e15)) continue;
    timings.push_back({static_cast<double>(scaling.in_cores ? run.cores() : run.ranks), time});
  }
  return timings;
}

std::size_t sizes_in(const std::vector<Timing>& timings) {
  std::size_t sizes = 0;
  for (std::size_t i = 0; i < timings.size(); ++i) {
    if (i == 0 || timings[i].ranks != timings[i - 1].ranks) ++sizes;
  }
  return sizes;
}

// None is better than one that contradicts the times beside it.
std::optional<GrowthLaw> law_of(const Scaling& scaling, const LaggingPart& lag) {
  const std::vector<Timing> timings = timings_of(scaling, seconds_in(lag.part));
  if (sizes_in(timings) < sizes_for_a_law) return std::nullopt;
  const GrowthLaw law = GrowthFit(timings, scaling.kind).law();
  const auto at = [&](const ScalingStep& step) {
    return law.at(static_cast<double>(scaling.in_cores ? step.cores() : step.ranks));
  };
  const double largest = at(scaling.explained());
  const double measured = lag.seconds[scaling.explained_step];
  const bool grew = measured > clear_growth * lag.seconds.front();
  const bool fits = largest > measured / 2 && largest < 2 * measured;
  if (!fits || (grew && largest <= at(scaling.steps.front()))) return std::nullopt;
  return law;
}

std::optional<LaggingPart> lag_of(const Scaling& scaling, const Part& part) {
  const RunQuantity seconds = seconds_in(part);
  LaggingPart lag{part, {}, beyond_ideal(scaling, seconds)};
  if (!(lag.lost_seconds >= least_loss * scaling.explained().seconds)) return std::nullopt;
  bool scales = true;
  for (const ScalingStep& step : scaling.steps) {
    lag.seconds.push_back(mean_at(scaling, step, seconds));
    if (&step > &scaling.explained()) continue;
    const double ideal = lag.seconds.front() * ideal_factor(scaling, step);
    scales = scales && !(ideal < acceptable_efficiency * lag.seconds.back());
    if (!scales) continue;
    lag.scales_to = step.ranks;
    lag.scales_to_cores = step.cores();
  }
  if (scales) return std::nullopt;
  lag.law = law_of(scaling, lag);
  for (const Run& run : scaling.runs) lag.is_estimate |= run.estimates(part);
  return lag;
}

Forecast forecast_of(const Scaling& scaling, std::int32_t target_ranks) {
  std::vector<Timing> timings = timings_of(scaling, &Run::seconds);
  const GrowthFit fit(timings, scaling.kind);
  const double smallest = timings.front().ranks;
  const double largest = timings.back().ranks;
  // Larger runs are taken to have the threads of the largest.
  const double threads = scaling.steps.back().threads;
  const double size_of_a_rank = scaling.in_cores ? threads : 1;
  const auto point_at = [&](double size) {
    return Forecast::Point{size / size_of_a_rank, size / size_of_a_rank * threads,
                           fit.predict(size)};
  };
  Forecast forecast{fit.law()};
  const auto targets = target_ranks > 0 ? std::vector{size_of_a_rank * target_ranks}
                                        : std::vector{2 * largest, 4 * largest};
  for (const double size : targets) forecast.predictions.push_back(point_at(size));

  constexpr int curve_points = 48;
  const double span = std::max(largest, targets.back()) / smallest;
  for (int point = 0; point <= curve_points; ++point)
    forecast.curve.push_back(point_at(smallest * std::pow(span, 1.0 * point / curve_points)));

  std::vector<double> held_out;
  for (; timings.back().ranks == largest; timings.pop_back())
    held_out.push_back(timings.back().seconds);
  // Any shape passes through two sizes, so those alone can only set the coefficients.
  const GrowthLaw from_smaller = sizes_in(timings) >= sizes_for_a_law
                                     ? GrowthFit(timings, scaling.kind).law()
                                     : fit.refitted(timings);
  forecast.held_out_size = largest;
  forecast.held_out_measured = mean_of(held_out);
  forecast.held_out_seconds = from_smaller.at(largest);
  forecast.held_out_error = forecast.held_out_seconds / forecast.held_out_measured - 1;
  return forecast;
}

void find_lagging_parts(Scaling& scaling) {
  for (std::size_t step = 1; step < scaling.steps.size(); ++step) {
    if (!scaling.steps[step].shared_cpus) scaling.explained_step = step;
  }
  if (scaling.explained_step == 0) return;
  std::vector<Excess> excesses;
  for (const Part& part : parts_of(scaling.runs)) {
    if (part.kind == Part::event || part.kind == Part::outside) continue;
    const bool is_estimate =
        std::ranges::any_of(scaling.runs, [&](const Run& run) { return run.estimates(part); });
    excesses.push_back({part, beyond_ideal(scaling, seconds_in(part)), is_estimate});
    if (auto lag = lag_of(scaling, part)) scaling.lagging.push_back(std::move(*lag));
  }
  drop_outer_paths(scaling.lagging, [](const LaggingPart& lag) { return lag.lost_seconds; });
  tell_paths_apart(scaling.lagging);
  std::ranges::stable_sort(scaling.lagging, std::greater(), &LaggingPart::lost_seconds);
  if (const double lost = beyond_ideal(scaling, &Run::seconds); lost > 0)
    scaling.cause = find_cause(excesses, lost, beyond_ideal(scaling, &Run::imbalance_seconds));
}

void warn_of_weak_evidence(Scaling& scaling) {
  const auto on_one_host = [](const Run& run) { return run.hosts <= 1; };
  if (std::all_of(scaling.runs.begin(), scaling.runs.end(), on_one_host)) {
    scaling.warnings.emplace_back(
        "Every run was on one host, so none of this includes the cost of a network.");
  }
  if (sizes_in(timings_of(scaling, &Run::seconds)) == sizes_for_a_law) {
    scaling.warnings.emplace_back(
        "With three sizes, the largest helped to choose the law's shape, so the error on it is "
        "optimistic. Add a fourth size.");
  }
}

}  // namespace

Scaling study_scaling(std::vector<Run> runs, ScalingKind kind, std::int32_t target_ranks) {
  Scaling scaling{kind, std::move(runs)};
  drop_repeated_runs(scaling.runs, scaling.warnings);
  const auto size_of = [](const Run& run) { return std::pair(run.cores(), run.ranks); };
  std::ranges::stable_sort(scaling.runs, {}, size_of);
  if (scaling.runs.empty() || size_of(scaling.runs.front()) == size_of(scaling.runs.back())) {
    throw std::runtime_error(
        "scaling needs runs with at least two different numbers of ranks or threads");
  }
  std::vector<Run*> all;
  for (Run& run : scaling.runs) {
    all.push_back(&run);
    scaling.in_cores |= run.threads != scaling.runs.front().threads;
  }
  align_parts(all);
  std::vector<std::string> expected{"ranks", "hosts"};
  if (kind == ScalingKind::weak) expected.emplace_back("the command's arguments");
  if (scaling.in_cores) expected.insert(expected.end(), {"threads", "OMP_NUM_THREADS"});
  warn_of_unlike_runs(scaling.runs, expected, scaling.warnings);
  scaling.steps = steps_of(scaling);
  warn_of_weak_evidence(scaling);
  while (scaling.last_good_step + 1 < scaling.steps.size() &&
         scaling.steps[scaling.last_good_step + 1].efficiency >= acceptable_efficiency) {
    ++scaling.last_good_step;
  }
  find_lagging_parts(scaling);
  if (sizes_in(timings_of(scaling, &Run::seconds)) >= sizes_for_a_law) {
    scaling.forecast = forecast_of(scaling, target_ranks);
  }
  return scaling;
}

}  // namespace mpitally::analysis
