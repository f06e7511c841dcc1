#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "collector/sampling/code_catalog.hpp"
#include "collector/sampling/hottest.hpp"

namespace mpitally::sampling {

// The pages of one rank, and the names that they refer to.
struct Snapshot {
  FunctionPage functions;
  DetailPage details;
  std::vector<SharedName> names;
};

// One rank's samples by function, line and stack, in bounded memory.
class SampleTally {
 public:
  explicit SampleTally(CodeCatalog& catalog) : catalog_(catalog) {}

  // `stack` starts with the functions of `place`.
  void add(const Place& place, const std::vector<SharedName>& stack, std::uint64_t weight);
  std::uint64_t samples() const { return samples_; }

  // The more `ranks` the job has, the less each lists; the rest is in a function "(other)" of each
  // category.
  Snapshot snapshot(std::size_t ranks, bool with_details) const;

 private:
  struct Line {
    SharedName function;
    SharedName file;
    std::int32_t number = 0;
  };

  void add_details(Snapshot& snapshot, std::size_t ranks) const;

  CodeCatalog& catalog_;
  std::uint64_t samples_ = 0;
  std::array<Amount, code_categories> categories_{};
  Hottest<SharedName> functions_{4096};
  Hottest<Line> lines_{4096};
  Hottest<std::vector<SharedName>> stacks_{2048};
};

}  // namespace mpitally::sampling
