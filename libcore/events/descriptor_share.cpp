#include "libcore/events/descriptor_share.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <atomic>
#include <mutex>

#include "libcore/system/high_descriptor.hpp"

namespace mpitally::events {
namespace {

std::atomic<std::size_t> taken_below_limit{0};
std::mutex limit_mutex;

// A descriptor stays valid when the limit falls below its number.
bool move_above(const rlimit& limit, FileDescriptor& descriptor) {
  // The kernel's table grows to the highest number.
  constexpr rlim_t highest_useful_limit = 1 << 16;
  if (limit.rlim_cur >= limit.rlim_max || limit.rlim_cur > highest_useful_limit) return false;
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &raised) != 0) return false;
  const int moved = ::fcntl(descriptor.get(), F_DUPFD_CLOEXEC, static_cast<int>(limit.rlim_cur));
  rlimit meanwhile{};
  if (::prlimit(0, RLIMIT_NOFILE, &limit, &meanwhile) == 0 &&
      meanwhile.rlim_cur != raised.rlim_cur) {
    ::setrlimit(RLIMIT_NOFILE, &meanwhile);  // another thread of the application has set its own
  }
  if (moved >= 0) descriptor.reset(moved);
  return moved >= 0;
}

}  // namespace

DescriptorShare::~DescriptorShare() {
  taken_below_limit -= taken_;
}

bool DescriptorShare::admit(FileDescriptor& descriptor) {
  const std::lock_guard lock(limit_mutex);
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return false;
  const bool is_high = renumber_high(descriptor);
  if ((!is_high || taken_below_limit >= limit.rlim_cur / 8) && move_above(limit, descriptor))
    return true;
  if (!is_high || taken_below_limit >= limit.rlim_cur / 4) return false;
  ++taken_below_limit;
  ++taken_;
  return true;
}

}  // namespace mpitally::events
