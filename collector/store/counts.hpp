#pragma once

#include <cstdint>

namespace mpitally {

// A sum is not measured, and so -1, if any of its parts is not or if it does not fit.
inline void add_count(std::int64_t& sum, std::int64_t part) {
  if (sum < 0 || part < 0 || __builtin_add_overflow(sum, part, &sum)) sum = -1;
}

// A count for arithmetic, in which what was not measured is NaN.
inline double count_or_nan(std::int64_t count) {
  return count < 0 ? __builtin_nan("") : static_cast<double>(count);
}

}  // namespace mpitally
