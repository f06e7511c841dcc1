#pragma once

#include <random>

#include "analysis/compare/run.hpp"

namespace mpitally::analysis {

// Makes runs whose time is that of their regions, each of which varies by itself.
class NoisyRuns {
 public:
  using Regions = std::map<std::string, double>;

  explicit NoisyRuns(double noise) : noise_(noise) {}

  Run make(const Regions& regions, std::int32_t ranks = 4) {
    const std::string name = std::to_string(++made_);
    Run run{name + ".h5", name, ranks, 2, true};
    run.seconds = 0;
    for (const auto& [path, seconds] : regions) {
      const double measured = seconds * (1 + noise_ * normal_(random_));
      run.parts[{Part::region, path}] = {measured, 100, 800};
      run.seconds += measured;
    }
    return run;
  }

  std::vector<Run> repeat(int count, const Regions& regions) {
    std::vector<Run> runs(count);
    for (Run& run : runs) run = make(regions);
    return runs;
  }

 private:
  double noise_;
  int made_ = 0;
  std::mt19937_64 random_{8};
  std::normal_distribution<double> normal_;
};

}  // namespace mpitally::analysis
