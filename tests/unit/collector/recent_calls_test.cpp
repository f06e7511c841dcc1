#include "collector/cpython/recent_calls.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace mpitally::python {
namespace {

using Calls = std::vector<RecentCalls::Call>;

TEST(RecentCalls, AStackThatStandsStillIsBelievedAtTheSecondCopy) {
  RecentCalls recent;
  const Calls recursion{{1, 2}, {2, 2}, {2, 2}};
  EXPECT_FALSE(recent.confirm(recursion));
  EXPECT_TRUE(recent.confirm(recursion));
  EXPECT_TRUE(recent.confirm({}));
}

TEST(RecentCalls, RareTornCopiesAreNeverBelieved) {
  const Calls left{{1, 2}, {2, 20}};
  const Calls right{{1, 3}, {3, 30}};
  const Calls torn{{1, 3}, {3, 20}};
  RecentCalls recent;
  recent.confirm(left);
  recent.confirm(right);
  for (int tear = 0; tear < 10; ++tear) {
    EXPECT_FALSE(recent.confirm(torn));
    for (std::uint64_t copy = 0; copy < RecentCalls::copies_remembered; ++copy)
      EXPECT_TRUE(recent.confirm(copy % 2 == 0 ? left : right));
  }
}

}  // namespace
}  // namespace mpitally::python
