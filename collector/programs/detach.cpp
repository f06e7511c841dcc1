// mpitally-detach PROGRAM ARGUMENT...: runs a collector free of the rank that started it, and
// returns at once. It is a program of its own so that the rank need not wait while HDF5 is loaded.
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

namespace {

// A launcher waits for as long as anyone holds the rank's pipes. Descriptor 3 is the collector's.
void close_inherited_descriptors() {
  const int nowhere = ::open("/dev/null", O_RDWR);
  for (int standard = 0; standard < 3; ++standard) ::dup2(nowhere, standard);
#ifdef SYS_close_range
  if (::syscall(SYS_close_range, 4U, ~0U, 0U) == 0) return;
#endif
  const long limit = ::sysconf(_SC_OPEN_MAX);
  for (int descriptor = 4; descriptor < limit && descriptor < 1 << 20; ++descriptor)
    ::close(descriptor);
}

// The rank is probably bound to one CPU, on which the collector would slow that one rank.
void unbind() {
  cpu_set_t all[8];
  std::memset(all, 0xff, sizeof all);
  ::sched_setaffinity(0, sizeof all, all);
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  close_inherited_descriptors();
  unbind();
  const pid_t child = ::fork();
  if (child != 0) return child < 0 ? 1 : 0;
  raise_descriptor_limit();
  ::execv(argv[1], argv + 1);
  return 1;
}
