#include "analysis/compare/scaling.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/unit/compare/noisy_runs.hpp"

namespace mpitally::analysis {
namespace {

struct PlantedLaw {
  ScalingKind kind;
  GrowthLaw law;
};

const PlantedLaw planted_laws[] = {
    {ScalingKind::weak, {false, 10, 0, 0, 0}},      {ScalingKind::weak, {false, 10, 2, 0, 1}},
    {ScalingKind::weak, {false, 10, 0.5, 0.5, 0}},  {ScalingKind::weak, {false, 10, 0.01, 1, 1}},
    {ScalingKind::strong, {true, 1000, 0, -1, 0}},  {ScalingKind::strong, {true, 1000, 5, 0, 0}},
    {ScalingKind::strong, {true, 1000, 0.05, 1, 0}}};

Scaling study_of(const PlantedLaw& planted, NoisyRuns& source) {
  std::vector<Run> runs;
  for (int ranks = 4; ranks <= 512; ranks *= 2) {
    runs.push_back(source.make({{"all", planted.law.at(ranks)}}, ranks));
  }
  return study_scaling(runs, planted.kind, 2048);
}

TEST(Scaling, RecoversAPlantedLawExactly) {
  NoisyRuns source(0);
  for (const PlantedLaw& planted : planted_laws) {
    const Forecast forecast = study_of(planted, source).forecast.value_or(Forecast{});
    EXPECT_EQ(forecast.law.formula(), planted.law.formula());
    EXPECT_NEAR(forecast.held_out_error, 0, 1e-9);
  }
}

TEST(Scaling, TheRangeCoversTheTruthUnderNoise) {
  NoisyRuns source(0.01);
  for (const PlantedLaw& planted : planted_laws) {
    const double truth = planted.law.at(2048);
    int covered = 0;
    int close = 0;
    for (int trial = 0; trial < 100; ++trial) {
      const Forecast forecast = study_of(planted, source).forecast.value_or(Forecast{});
      const Interval seconds = forecast.predictions.at(0).seconds;
      covered += seconds.low <= truth && truth <= seconds.high ? 1 : 0;
      close += std::abs(seconds.estimate / truth - 1) < 0.1 ? 1 : 0;
    }
    std::printf("%s: %d covered, %d close\n", planted.law.formula().c_str(), covered, close);
    EXPECT_GE(covered, 92) << planted.law.formula();
    EXPECT_GE(close, 80) << planted.law.formula();
  }
}

TEST(Scaling, NamesTheRegionThatStopsScaling) {
  NoisyRuns source(0);
  std::vector<analysis::Run> runs;
  for (const int ranks : {16, 2, 4, 8}) {
    runs.push_back(
        source.make({{"solve", 160.0 / ranks}, {"io", std::max(40.0 / ranks, 10.0)}}, ranks));
  }
  const Scaling scaling = study_scaling(runs, ScalingKind::strong, 0);
  EXPECT_DOUBLE_EQ(scaling.steps.back().efficiency, 12.5 / 20);
  EXPECT_DOUBLE_EQ(scaling.steps.back().speedup, 5);
  ASSERT_EQ(scaling.lagging.size(), 1U);
  EXPECT_EQ(scaling.lagging[0].part.name, "io");
  EXPECT_EQ(scaling.lagging[0].scales_to, 4);
  EXPECT_DOUBLE_EQ(scaling.lagging[0].lost_seconds, 7.5);
}

TEST(Scaling, PredictsNothingFromTwoSizesAndRefusesOne) {
  NoisyRuns source(0);
  const std::vector runs{source.make({{"a", 4}}, 2), source.make({{"a", 5}}, 4)};
  const Scaling scaling = study_scaling(runs, ScalingKind::weak, 0);
  EXPECT_DOUBLE_EQ(scaling.steps.back().efficiency, 0.8);
  EXPECT_FALSE(scaling.forecast);
  EXPECT_THROW(study_scaling({runs[0]}, ScalingKind::weak, 0), std::runtime_error);
}

}  // namespace
}  // namespace mpitally::analysis
