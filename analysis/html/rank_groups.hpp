#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace mpitally::analysis {

// Neighbouring ranks, taken together so that a picture's size does not grow with the job's.
struct RankGroups {
  static constexpr std::int32_t most = 128;

  explicit RankGroups(std::int32_t ranks)
      : size(std::max((ranks - 1) / most + 1, 1)), count((ranks + size - 1) / size) {}

  std::size_t of(std::int32_t rank) const { return static_cast<std::size_t>(rank / size); }

  std::int32_t size;  // the last may have fewer
  std::size_t count;
};

}  // namespace mpitally::analysis
