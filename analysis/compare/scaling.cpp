#include "analysis/compare/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

namespace mpitally::analysis {
namespace {

constexpr double acceptable_efficiency = 0.8;
constexpr double least_loss = 0.02;  // of the largest run's time
constexpr std::size_t sizes_for_a_law = 3;

using RunQuantity = std::function<double(const Run&)>;

double mean_at(const Scaling& scaling, std::int32_t ranks, const RunQuantity& quantity) {
  std::vector<double> values;
  for (const Run& run : scaling.runs) {
    if (run.ranks == ranks) values.push_back(quantity(run));
  }
  return mean_of(values);
}

// What a time at the smallest size would be multiplied by, if it scaled perfectly.
double ideal_factor(const Scaling& scaling, std::int32_t ranks) {
  const double smallest = scaling.runs.front().ranks;
  return scaling.kind == ScalingKind::strong ? smallest / ranks : 1;
}

std::vector<ScalingStep> steps_of(const Scaling& scaling) {
  const std::int32_t smallest = scaling.runs.front().ranks;
  const auto useful = [&](std::int32_t ranks) {
    return mean_at(scaling, ranks, &Run::useful_seconds);
  };
  std::vector<ScalingStep> steps;
  for (const Run& run : scaling.runs) {
    if (steps.empty() || steps.back().ranks != run.ranks) steps.push_back({run.ranks});
    ++steps.back().runs;
  }
  for (ScalingStep& step : steps) {
    const double ideal = ideal_factor(scaling, step.ranks);
    step.seconds = mean_at(scaling, step.ranks, &Run::seconds);
    step.ideal_seconds = steps.front().seconds * ideal;
    step.efficiency = step.ideal_seconds / step.seconds;
    step.speedup = step.efficiency * step.ranks / smallest;
    step.load_balance = mean_at(scaling, step.ranks, &Run::load_balance);
    step.communication = mean_at(scaling, step.ranks, &Run::communication);
    step.computation = useful(smallest) * ideal / useful(step.ranks);
  }
  return steps;
}

// By size. The fit squares them, so it gets only times that a job could take.
std::vector<Timing> timings_of(const Scaling& scaling, const RunQuantity& seconds) {
  std::vector<Timing> timings;
  for (const Run& run : scaling.runs) {
    const double time = seconds(run);
    if (time > 1e-15 && time < 1e15) timings.push_back({static_cast<double>(run.ranks), time});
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

std::optional<LaggingPart> lag_of(const Scaling& scaling, const Part& part) {
  const auto seconds = [&](const Run& run) { return run.cost_of(part).seconds; };
  LaggingPart lag{part};
  bool scales = true;
  for (const ScalingStep& step : scaling.steps) {
    lag.seconds.push_back(mean_at(scaling, step.ranks, seconds));
    const double ideal = lag.seconds.front() * ideal_factor(scaling, step.ranks);
    lag.lost_seconds = lag.seconds.back() - ideal;
    scales = scales && ideal >= acceptable_efficiency * lag.seconds.back();
    if (scales) lag.scales_to = step.ranks;
  }
  const bool matters = lag.lost_seconds >= least_loss * scaling.steps.back().seconds;
  if (scales || !matters) return std::nullopt;
  const std::vector<Timing> timings = timings_of(scaling, seconds);
  if (sizes_in(timings) >= sizes_for_a_law) lag.law = GrowthFit(timings, scaling.kind).law();
  return lag;
}

Forecast forecast_of(const Scaling& scaling, std::int32_t target_ranks) {
  std::vector<Timing> timings = timings_of(scaling, &Run::seconds);
  const GrowthFit fit(timings, scaling.kind);
  const double smallest = timings.front().ranks;
  const double largest = timings.back().ranks;
  Forecast forecast{fit.law()};
  const auto targets =
      target_ranks > 0 ? std::vector{1.0 * target_ranks} : std::vector{2 * largest, 4 * largest};
  for (const double ranks : targets) forecast.predictions.push_back({ranks, fit.predict(ranks)});

  constexpr int curve_points = 48;
  const double span = std::max(largest, targets.back()) / smallest;
  for (int point = 0; point <= curve_points; ++point) {
    const double ranks = smallest * std::pow(span, 1.0 * point / curve_points);
    forecast.curve.push_back({ranks, fit.predict(ranks)});
  }

  // Any shape passes through two sizes, so those alone can only set the coefficients.
  std::erase_if(timings, [&](const Timing& timing) { return timing.ranks == largest; });
  const GrowthLaw from_smaller = sizes_in(timings) >= sizes_for_a_law
                                     ? GrowthFit(timings, scaling.kind).law()
                                     : fit.refitted(timings);
  forecast.held_out_seconds = from_smaller.at(largest);
  forecast.held_out_error = forecast.held_out_seconds / scaling.steps.back().seconds - 1;
  return forecast;
}

void warn_of_weak_evidence(Scaling& scaling) {
  const auto on_one_host = [](const Run& run) { return run.hosts <= 1; };
  if (std::all_of(scaling.runs.begin(), scaling.runs.end(), on_one_host)) {
    scaling.warnings.emplace_back(
        "Every run was on one host, so none of this includes the cost of a network.");
  }
  if (scaling.steps.size() == sizes_for_a_law) {
    scaling.warnings.emplace_back(
        "With three sizes, the largest helped to choose the law's shape, so the error on it is "
        "optimistic. Add a fourth size.");
  }
}

}  // namespace

Scaling study_scaling(std::vector<Run> runs, ScalingKind kind, std::int32_t target_ranks) {
  Scaling scaling{kind, std::move(runs)};
  drop_repeated_runs(scaling.runs, scaling.warnings);
  std::stable_sort(scaling.runs.begin(), scaling.runs.end(),
                   [](const Run& a, const Run& b) { return a.ranks < b.ranks; });
  if (scaling.runs.empty() || scaling.runs.front().ranks == scaling.runs.back().ranks) {
    throw std::runtime_error("scaling needs runs with at least two different numbers of ranks");
  }
  warn_of_unlike_runs(scaling.runs, {"ranks", "hosts"}, scaling.warnings);
  scaling.steps = steps_of(scaling);
  warn_of_weak_evidence(scaling);

  for (const Part& part : parts_of(scaling.runs)) {
    if (auto lag = lag_of(scaling, part)) scaling.lagging.push_back(std::move(*lag));
  }
  std::stable_sort(scaling.lagging.begin(), scaling.lagging.end(),
                   [](const auto& a, const auto& b) { return a.lost_seconds > b.lost_seconds; });
  if (sizes_in(timings_of(scaling, &Run::seconds)) >= sizes_for_a_law) {
    scaling.forecast = forecast_of(scaling, target_ranks);
  }
  return scaling;
}

}  // namespace mpitally::analysis
