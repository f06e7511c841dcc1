#include "collector/sampling/address_space.hpp"

namespace mpitally::sampling {

void AddressSpace::split_at(std::uint64_t address) {
  auto around = ranges_.lower_bound(address);
  if (around == ranges_.begin() || (--around)->second.end <= address) return;
  ranges_.emplace(address, around->second);
  around->second.end = address;
}

void AddressSpace::add(const CodeMapping& mapping) {
  // The kernel never reports an unmapping. No process has this many at once, and what is still
  // there is read again from /proc when a sample falls in it.
  constexpr std::size_t most_ranges = 65'536;
  if (ranges_.size() >= most_ranges) ranges_.clear();
  if (mapping.start >= mapping.end) return;
  split_at(mapping.start);
  split_at(mapping.end);
  ranges_.erase(ranges_.lower_bound(mapping.start), ranges_.lower_bound(mapping.end));
  ranges_.emplace(
      mapping.start,
      Range{mapping.end, mapping.file_offset - mapping.start, {pid_, mapping.path, mapping.inode}});
}

const Place* AddressSpace::place_at(std::uint64_t address) {
  auto range = ranges_.upper_bound(address);
  if (range == ranges_.begin() || (--range)->second.end <= address) return nullptr;
  return &catalog_.place_at(range->second.file, address + range->second.to_file_offset);
}

}  // namespace mpitally::sampling
