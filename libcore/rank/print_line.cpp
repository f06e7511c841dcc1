#include "libcore/rank/print_line.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>

namespace mpitally::rank {
namespace {

// PAPI's interface and the regions may both find the same fault, and a program may ask again.
bool was_said_before(const std::string& text) {
  static std::atomic<std::size_t> said[64];
  const std::size_t hash = std::hash<std::string>{}(text) | 1;
  for (std::atomic<std::size_t>& slot : said) {
    std::size_t found = 0;
    if (slot.compare_exchange_strong(found, hash) || found == hash) return found == hash;
  }
  return false;
}

}  // namespace

void print_line(const std::string& text) {
  if (was_said_before(text)) return;
  std::string line = "mpitally: " + text;
  std::replace_if(
      line.begin(), line.end(), [](unsigned char letter) { return letter < ' ' || letter == 0x7f; },
      '?');
  line += '\n';

  // A closed pipe or a limit on file sizes must not kill the program for a line of ours.
  sigset_t fatal;
  sigset_t before;
  ::sigemptyset(&fatal);
  ::sigaddset(&fatal, SIGPIPE);
  ::sigaddset(&fatal, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &fatal, &before);
  if (::write(STDERR_FILENO, line.data(), line.size()) < 0 && (errno == EPIPE || errno == EFBIG)) {
    const timespec no_wait{};
    ::sigtimedwait(&fatal, nullptr, &no_wait);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace mpitally::rank
