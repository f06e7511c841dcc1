#include "libcore/system/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "libcore/system/words.hpp"

namespace mpitally {

std::size_t spelling_distance(std::string_view first, std::string_view second) {
  const std::string folded = lower_case(second);
  std::vector<std::size_t> row(second.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : lower_case(first)) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t changed = diagonal + (letter == folded[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({changed, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace mpitally
