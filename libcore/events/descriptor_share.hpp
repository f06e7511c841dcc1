#pragma once

#include <cstddef>

#include "libcore/system/file_descriptor.hpp"

namespace mpitally::events {

// Keeps the profiler's descriptors from using up the application's limit. They get an eighth of
// it; further ones are renumbered to lie above it, where the hard limit leaves room, and otherwise
// get at most a quarter. None is left at a low number.
class DescriptorShare {
 public:
  DescriptorShare() = default;
  DescriptorShare(const DescriptorShare&) = delete;
  DescriptorShare& operator=(const DescriptorShare&) = delete;
  ~DescriptorShare();

  // False if there is no room for it. Otherwise it counts as ours for as long as this object lives.
  bool admit(FileDescriptor& descriptor);

 private:
  std::size_t taken_ = 0;
};

}  // namespace mpitally::events
