// Will it scale? docs/comparing.md gives the method.
#pragma once

#include <optional>

#include "analysis/compare/growth_law.hpp"
#include "analysis/compare/run.hpp"

namespace mpitally::analysis {

// The means over all runs of one size. Ratios are to the smallest size.
struct ScalingStep {
  std::int32_t ranks = 0;
  std::int32_t runs = 0;
  double seconds = 0;
  double ideal_seconds = 0;
  double speedup = 0;  // in weak scaling, of the work done in a second
  double efficiency = 0;
  double load_balance = not_measured;
  double communication = not_measured;
  double computation = not_measured;  // ideal over actual time outside MPI
};

// A part that takes longer at the largest size than it would if it scaled.
struct LaggingPart {
  Part part;
  std::vector<double> seconds;  // for each step
  double lost_seconds = 0;      // at the largest size
  std::int32_t scales_to = 0;   // the most ranks up to which it stays 80% efficient
  std::optional<GrowthLaw> law;
};

struct Forecast {
  struct Point {
    double ranks;
    Interval seconds;
  };

  GrowthLaw law;
  std::vector<Point> predictions;
  std::vector<Point> curve;  // for plots, from the smallest size to the last prediction
  // What the smaller sizes predict for the largest, and its relative error.
  double held_out_seconds = 0;
  double held_out_error = 0;
};

struct Scaling {
  ScalingKind kind = ScalingKind::strong;
  std::vector<Run> runs;
  std::vector<ScalingStep> steps;    // by size
  std::vector<LaggingPart> lagging;  // the greatest loss first
  std::optional<Forecast> forecast;  // none from fewer than three sizes
  std::vector<std::string> warnings;
};

// Predicts for `target_ranks`, or if that is 0 for twice and four times the largest size. Throws
// std::runtime_error unless the runs have at least two sizes.
Scaling study_scaling(std::vector<Run> runs, ScalingKind kind, std::int32_t target_ranks);

}  // namespace mpitally::analysis
