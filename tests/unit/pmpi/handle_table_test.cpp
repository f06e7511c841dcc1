#include "pmpi/handle_table.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace mpitally::pmpi {
namespace {

TEST(HandleTable, AgreesWithAMapThroughRandomInsertionsAndErasures) {
  static HandleTable<std::uint64_t> table;
  std::map<std::uint64_t, std::uint64_t> expected;
  std::mt19937_64 random(1);
  for (std::uint64_t step = 1; step <= 200'000; ++step) {
    const std::uint64_t handle = 0x7f0000000000 + 768 * (random() % (10 + step / 50));
    auto* slot = table.find(handle);
    ASSERT_EQ(slot != nullptr, expected.contains(handle));
    if (slot == nullptr) {
      slot = table.insert(handle);
      ASSERT_EQ(slot->value, 0u);
      slot->value = expected[handle] = step;
    } else {
      ASSERT_EQ(slot->value, expected[handle]);
      table.erase(*slot);
      expected.erase(handle);
    }
    ASSERT_EQ(table.size(), expected.size());
  }
}

}  // namespace
}  // namespace mpitally::pmpi
