#include "collector/symbols/time_allowance.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "libcore/system/file_descriptor.hpp"
#include "libcore/system/words.hpp"

namespace mpitally {

TimeAllowance::Clock::duration TimeAllowance::queued_time() {
  thread_local const FileDescriptor file(
      ::open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
  // Most steps take less time than reading the file does.
  thread_local Clock::time_point read_at;
  thread_local Clock::duration queued;
  const Clock::time_point now = Clock::now();
  if (now - read_at < std::chrono::microseconds(250)) return queued;
  read_at = now;
  std::array<char, 80> text{};
  if (::pread(file.get(), text.data(), text.size() - 1, 0) <= 0) return {};
  return queued = std::chrono::nanoseconds(number_after(text.data(), " ").value_or(0));
}

}  // namespace mpitally
