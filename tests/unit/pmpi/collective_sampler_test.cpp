#include "pmpi/collective_sampler.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <set>

namespace mpitally::pmpi {
namespace {

class SampledRank {
 public:
  static constexpr std::uint32_t capacity = 256;

  SampledRank() {
    space_.record.capacity = capacity;
    sampler_.attach(space_.record);
  }

  void run(std::uint64_t communicator, std::uint64_t collectives) {
    for (std::uint64_t sequence = 1; sequence <= collectives; ++sequence) {
      if (!sampler_.wants(communicator, sequence)) continue;
      sampler_.add(communicator, sequence, Ticks{10 * sequence}, segment::RecordId{5});
    }
  }

  std::set<std::uint64_t> kept(std::uint64_t communicator) const {
    std::set<std::uint64_t> sequences;
    for (std::uint32_t at = 0; at < space_.record.used.get(); ++at) {
      const segment::CollectiveSample& slot = space_.slots[at];
      const std::uint64_t sequence = slot.sequence.get();
      EXPECT_EQ(slot.check.get(), segment::sample_check(slot.communicator.get(), sequence,
                                                        Ticks{10 * sequence}, slot.call.get()));
      if (slot.communicator.get() == communicator) sequences.insert(sequence);
    }
    return sequences;
  }

 private:
  struct {
    segment::CollectiveSampleRecord record;
    segment::CollectiveSample slots[capacity];
  } space_{};
  CollectiveSampler sampler_;
};

TEST(CollectiveSampler, KeepsEveryInstanceUntilItIsFull) {
  SampledRank rank;
  rank.run(1, SampledRank::capacity);
  EXPECT_EQ(rank.kept(1).size(), SampledRank::capacity);
}

TEST(CollectiveSampler, ABusierRankKeepsSomeOfTheSameInstances) {
  SampledRank quiet;
  SampledRank busy;
  quiet.run(1, 50'000);
  busy.run(2, 150'000);
  busy.run(1, 50'000);
  const auto many = quiet.kept(1);
  const auto few = busy.kept(1);
  EXPECT_GT(many.size(), SampledRank::capacity / 3);
  EXPECT_GT(few.size(), 10u);
  EXPECT_TRUE(std::includes(many.begin(), many.end(), few.begin(), few.end()));
}

TEST(CollectiveSampler, DoesNotFallIntoStepWithARotation) {
  SampledRank rank;
  rank.run(1, 1'000'000);
  std::array<int, 4> turns{};
  for (const std::uint64_t sequence : rank.kept(1)) ++turns[sequence % 4];
  EXPECT_GT(*std::min_element(turns.begin(), turns.end()), 20);
}

TEST(CollectiveSampler, LargerJobsKeepFewer) {
  EXPECT_EQ(CollectiveSampler::capacity_for(2), 1024u);
  EXPECT_EQ(CollectiveSampler::capacity_for(8192), 256u);
  EXPECT_EQ(CollectiveSampler::capacity_for(1'000'000), 32u);
}

}  // namespace
}  // namespace mpitally::pmpi
