#include "libcore/system/high_descriptor.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

namespace mpitally {

bool renumber_high(FileDescriptor& descriptor) noexcept {
  // The kernel's table has eight bytes for each number up to the highest, and a fork copies it.
  constexpr rlim_t table_size = 1 << 14;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return false;
  const rlim_t numbers = std::min(limit.rlim_cur, table_size);
  const auto lowest = static_cast<int>(numbers - numbers / 4);
  if (descriptor.get() >= lowest) return true;
  const int moved = ::fcntl(descriptor.get(), F_DUPFD_CLOEXEC, lowest);
  if (moved >= 0) descriptor.reset(moved);
  return moved >= 0;
}

void grow_descriptor_table() noexcept {
  if (FileDescriptor any(::open("/", O_PATH | O_CLOEXEC)); any) renumber_high(any);
}

}  // namespace mpitally
