#include <gtest/gtest.h>

#include <random>

#include "analysis/gpus/device_efficiency.hpp"
#include "probes/gpus/interval_union.hpp"

namespace mpitally::analysis {
namespace {

TEST(IntervalUnion, GivesTheCoveredTimeInWhateverOrderIntervalsCome) {
  std::mt19937 random(1);
  gpus::IntervalUnion intervals;
  std::vector<bool> covered(10'000);
  std::uint64_t total = 0;
  for (int round = 0; round < 500; ++round) {
    const std::uint64_t start = random() % 9'900;
    const std::uint64_t end = start + random() % 60;
    std::fill_n(covered.begin() + static_cast<std::ptrdiff_t>(start), end - start, true);
    total += intervals.add(start, end);
    ASSERT_EQ(total, std::count(covered.begin(), covered.end(), true));
  }
}

TEST(IntervalUnion, ALongKernelAroundMoreThanAreKeptFillsOnlyTheGaps) {
  gpus::IntervalUnion intervals(4);
  for (std::uint64_t at = 10; at < 1000; at += 10) EXPECT_EQ(intervals.add(at, at + 3), 3);
  EXPECT_EQ(intervals.add(0, 1000), 1000 - 99 * 3);
}

Profile two_ranks_on_devices(const std::string& name) {
  Profile profile;
  for (std::int32_t rank = 0; rank < 2; ++rank) {
    RankRow row{rank};
    row.state = RankState::complete;
    row.host_id = 0;
    row.run_seconds = 10;
    row.run_mpi_seconds = 2;
    row.run_gpu_seconds = 2 + 4 * rank;
    profile.ranks.edit().rows.push_back(row);
  }
  profile.gpu_devices.edit().rows = {{0, 0, name, 10, 10, 2, 8}, {1, 0, name, 10, 5, 6, 7}};
  return profile;
}

TEST(DeviceEfficiency, FollowsItsFormulas) {
  const Profile profile = two_ranks_on_devices("H100");
  const DeviceEfficiency efficiency = device_efficiency(profile, -1).value_or(DeviceEfficiency{});
  EXPECT_DOUBLE_EQ(efficiency.parallel, 0.4);
  EXPECT_DOUBLE_EQ(efficiency.load_balance, 4.0 / 6);
  EXPECT_DOUBLE_EQ(efficiency.communication, 0.75);
  EXPECT_DOUBLE_EQ(efficiency.orchestration, 0.8);
  EXPECT_DOUBLE_EQ(efficiency.coverage, 0.75);
  EXPECT_DOUBLE_EQ(offload_efficiency(profile, -1), 0.5);
  EXPECT_DOUBLE_EQ(offload_efficiency(profile, 0), 0.75);
}

TEST(DeviceEfficiency, RanksThatShareADeviceCountItOnce) {
  const DeviceEfficiency efficiency =
      device_efficiency(two_ranks_on_devices("H100 [0a1b]"), -1).value_or(DeviceEfficiency{});
  EXPECT_EQ(efficiency.devices, 1);
  EXPECT_DOUBLE_EQ(efficiency.parallel, 0.6);
}

}  // namespace
}  // namespace mpitally::analysis
