#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace mpitally {

// Values by address range. Add them all, sort, and then search.
template <class Value>
class AddressRanges {
 public:
  struct Range {
    std::uint64_t start;
    std::uint64_t end;
    Value value;
  };

  // Linkers leave the ranges of discarded code at address 0.
  void add(std::uint64_t start, std::uint64_t end, const Value& value) {
    if (start != 0 && start < end) ranges_.push_back({start, end, value});
  }
  void sort() {
    std::stable_sort(ranges_.begin(), ranges_.end(),
                     [](const Range& one, const Range& other) { return one.start < other.start; });
  }
  // Those that start last at or before `address`, if the first of them holds it.
  std::span<Range> find(std::uint64_t address) {
    const auto end = std::partition_point(
        ranges_.begin(), ranges_.end(), [&](const Range& range) { return range.start <= address; });
    if (end == ranges_.begin()) return {};
    const auto first = std::partition_point(
        ranges_.begin(), end, [&](const Range& range) { return range.start < (end - 1)->start; });
    if (address >= first->end) return {};
    return {first, end};
  }

 private:
  std::vector<Range> ranges_;
};

}  // namespace mpitally
