#pragma once

#include <cstdint>

#include "libcore/segment/layout.hpp"
#include "libcore/system/hash.hpp"

namespace mpitally::pmpi {

// Keeps a bounded sample of a thread's synchronising collectives: all of them until it is full, and
// then a half, a quarter and so on. The choice depends only on an instance's identity, so ranks
// keep the same ones, and being a hash it cannot fall into step with a pattern in the program.
class CollectiveSampler {
 public:
  static std::uint32_t capacity_for(int world_size);

  // Its capacity must be set, and it must be empty.
  void attach(segment::CollectiveSampleRecord& record) { record_ = &record; }
  bool attached() const { return record_ != nullptr; }

  bool wants(std::uint64_t communicator, std::uint64_t sequence) const {
    return (scramble(communicator * 0x9e3779b97f4a7c15 + sequence) & mask_) == 0;
  }
  // For an instance that it wants.
  void add(std::uint64_t communicator, std::uint64_t sequence, Ticks duration,
           segment::RecordId call);

 private:
  void thin();

  segment::CollectiveSampleRecord* record_ = nullptr;
  std::uint64_t mask_ = 0;
};

}  // namespace mpitally::pmpi
