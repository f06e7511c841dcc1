#include "libcore/system/high_descriptor.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

namespace mpitally {
namespace {

// The first number of the top quarter, of so many or of the limit. 0 if that is not known.
int top_quarter_of(rlim_t most) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return 0;
  const rlim_t numbers = std::min(limit.rlim_cur, most);
  return static_cast<int>(numbers - numbers / 4);
}

}  // namespace

bool renumber_high(FileDescriptor& descriptor) noexcept {
  const int lowest = top_quarter_of(programs_descriptors);
  if (descriptor.get() >= lowest) return lowest != 0;
  const int moved = ::fcntl(descriptor.get(), F_DUPFD_CLOEXEC, lowest);
  if (moved >= 0) descriptor.reset(moved);
  return moved >= 0;
}

void grow_descriptor_table(unsigned numbers) noexcept {
  const FileDescriptor any(::open("/", O_PATH | O_CLOEXEC));
  const FileDescriptor high(::fcntl(any.get(), F_DUPFD_CLOEXEC, top_quarter_of(numbers)));
}

}  // namespace mpitally
