#include <gtest/gtest.h>
#include <malloc.h>

#include <random>

#include "collector/sampling/address_space.hpp"
#include "collector/sampling/code_category.hpp"
#include "collector/sampling/ring_budget.hpp"
#include "tests/unit/sampling/profile_of.hpp"

namespace mpitally::sampling {
namespace {

class Tally : public testing::Test {
 protected:
  void add(const std::string& function, const std::string& caller, std::int32_t line = 1) {
    const Place place{{catalog.intern({function, "app", CodeCategory::application})},
                      catalog.intern({"a.c"}),
                      line};
    tally.add(place, {place.functions[0], catalog.intern({caller, "app"})}, 10'000'000);
  }
  Snapshot snapshot(std::size_t ranks) const {
    Snapshot made = tally.snapshot(ranks, true);
    made.functions.threads = 1;
    return made;
  }

  Symbolizer symbolizer;
  CodeCatalog catalog{symbolizer, std::chrono::seconds(1)};
  SampleTally tally{catalog};
};

TEST_F(Tally, AFunctionThatTurnsHotLateIsFoundAndNoSampleIsDropped) {
  for (int cold = 0; cold < 20'000; ++cold) add("cold" + std::to_string(cold), "main");
  for (int sample = 0; sample < 500; ++sample) add("hot", "so;lve", 7);
  const Snapshot large_job = snapshot(100'000);
  EXPECT_LT(wire::encode(large_job.functions).size() + wire::encode(large_job.details).size(),
            800U);

  const Profile profile = profile_of(large_job);
  EXPECT_EQ(row_of(profile, "hot").samples, 500);
  EXPECT_EQ(row_of(profile, "(other)").samples, 20'000 - 31);
  EXPECT_DOUBLE_EQ(profile.sampling[0].application_seconds, 205);
  EXPECT_EQ(std::tuple(profile.lines[0].file, profile.lines[0].line, profile.lines[0].samples),
            std::tuple("a.c", 7, 500));
  std::map<std::string, std::int64_t> stacks;
  std::int64_t in_stacks = 0;
  for (const StackRow& row : profile.stacks) in_stacks += stacks[row.stack] = row.samples;
  EXPECT_EQ(stacks["so:lve;hot"], 500);
  EXPECT_EQ(in_stacks, 20'500);
}

TEST_F(Tally, MemoryStopsGrowingThoughEverySampleIsNew) {
  AddressSpace code(0, catalog);
  code.add({0x1000, 0x10000000, 0, 1, "/nowhere/app"});
  std::uint64_t address = 0x1000;
  const auto peak_bytes = [&] {
    std::size_t peak = 0;
    for (int sample = 0; sample < 120'000; ++sample) {
      const Place place = *code.place_at(address++);
      tally.add(place, {place.functions[0], place.functions[0]}, 1);
      if (sample % 5000 == 0) peak = std::max(peak, ::mallinfo2().uordblks);
    }
    return peak;
  };
  const std::size_t early = peak_bytes();
  EXPECT_LE(peak_bytes(), early * 5 / 4);
}

TEST_F(Tally, DamagedPagesGiveValidTables) {
  for (int sample = 0; sample < 50; ++sample) add("f" + std::to_string(sample % 9), "main", sample);
  const Snapshot whole = snapshot(1);
  std::mt19937 random(3);
  int decoded = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = wire::encode(whole.details);
    bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto details = wire::decode<DetailPage>(bytes);
    if (!details) continue;
    ++decoded;
    const Profile profile = profile_of({whole.functions, *details, whole.names});
    std::int64_t samples = 0;
    for (const StackRow& row : profile.stacks) samples += row.samples;
    ASSERT_EQ(samples, 50);
    for (const LineRow& row : profile.lines) ASSERT_LT(row.function_id, 9);
  }
  EXPECT_GT(decoded, 100);
}

TEST_F(Tally, LaterCodeReplacesPartOfEarlierCode) {
  AddressSpace code(0, catalog);
  code.add({0x1000, 0x9000, 0, 1, "/nowhere/old.so"});
  code.add({0x3000, 0x4000, 0x2000, 2, "/nowhere/new.so"});
  const auto name_at = [&](std::uint64_t at) { return code.place_at(at)->functions[0]->name.text; };
  EXPECT_EQ(name_at(0x2fff), "old.so+0x1fff");
  EXPECT_EQ(name_at(0x3010), "new.so+0x2010");
  EXPECT_EQ(name_at(0x4000), "old.so+0x3000");
  EXPECT_EQ(code.place_at(0x9000), nullptr);
}

TEST(CodeCategories, FollowTheWholeNameOfALibrary) {
  EXPECT_EQ(category_of_module("/lib/libopen-pal.so.40"), CodeCategory::mpi);
  EXPECT_EQ(category_of_module("/lib/libopenblasp-r0.3.21.so"), CodeCategory::maths);
  EXPECT_EQ(category_of_module("/lib/libm-2.17.so"), CodeCategory::maths);
  EXPECT_EQ(category_of_module("/lib/libgomp-a34b3233.so.1"), CodeCategory::openmp);
  EXPECT_EQ(category_of_module("/lib/libmpitally-openmpi.so.0"), CodeCategory::other);
  EXPECT_EQ(category_of_module("/lib/libmesh.so"), CodeCategory::application);
  EXPECT_EQ(category_of_module("/home/mca_solver"), CodeCategory::application);
  EXPECT_EQ(category_of_function("gomp_barrier_wait"), CodeCategory::openmp);
}

TEST(RingBudgets, AreNeverExceededAndKeepRoomForMainThreads) {
  RingBudget budget(100, 2);
  std::size_t taken = 0;
  while (const std::size_t pages = budget.take(4, false)) taken += pages + 1;
  EXPECT_LE(taken, 75U);
  while (const std::size_t pages = budget.take(4, true)) taken += pages + 1;
  EXPECT_GE(taken, 99U);
  EXPECT_LE(taken, 100U);
  budget.give_back(1);
  EXPECT_EQ(budget.take(4, true), 1U);
}

}  // namespace
}  // namespace mpitally::sampling
