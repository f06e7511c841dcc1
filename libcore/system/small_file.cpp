#include "libcore/system/small_file.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>

#include "libcore/system/file_descriptor.hpp"

namespace mpitally {

std::optional<std::string> read_small_file(const std::string& path) {
  constexpr std::size_t limit = 1 << 20;
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> block;
  while (text.size() < limit) {
    const ssize_t size = ::read(file.get(), block.data(), block.size());
    if (size == 0) break;
    if (size < 0 && errno != EINTR) return std::nullopt;
    if (size > 0) text.append(block.data(), static_cast<std::size_t>(size));
  }
  return text;
}

}  // namespace mpitally
