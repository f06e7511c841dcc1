#pragma once

#include <map>
#include <tuple>

#include "collector/journal/page_maker.hpp"
#include "collector/sampling/stack_tree.hpp"
#include "collector/segment/segment_reading.hpp"

namespace mpitally {

// The digest of a stack that the process `pid` has recorded.
wire::Digest define_stack(StackTree& tree, const SegmentStack& stack, pid_t pid);

// A rank has a record for each call path. They are the rows of `call_paths`, and their sums for
// each site those of `mpi`.
class CallPathRows {
 public:
  // `tree` is null if the rank records no stacks.
  void update(const SegmentIndex& index, const SegmentReading& reading, StackTree* tree);

  std::vector<sent::MpiRow>& sites() { return sites_; }
  const std::vector<sent::CallPathRow>& paths() const { return paths_; }
  // Whether any call is in the stack (other).
  bool has_overflowed() const { return has_overflowed_; }

 private:
  std::map<std::tuple<std::uint32_t, std::uint64_t, std::uint64_t>, std::size_t> site_rows_;
  std::vector<std::size_t> site_of_call_;
  std::vector<sent::MpiRow> sites_;
  std::vector<sent::CallPathRow> paths_;
  bool has_overflowed_ = false;
};

}  // namespace mpitally
