// The least that starting and ending can cost a profiler which counts events from MPI_Init on, and
// leaves a file. It is preloaded, opens one event, and has rank 0 store as many bytes as the
// profile of an empty job has. It has no collector, and reads and assembles nothing.
#include <fcntl.h>
#include <linux/perf_event.h>
#include <mpi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace {

void check(bool succeeded, const char* what) {
  if (succeeded) return;
  std::perror(what);
  ::_exit(1);
}

void store_file() {
  static std::array<char, 280'000> bytes;
  const int file = ::open("least", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  check(::write(file, bytes.data(), bytes.size()) == std::ssize(bytes) && ::fsync(file) == 0,
        "least");
}

}  // namespace

int MPI_Init(int* argc, char*** argv) {
  perf_event_attr event{
      .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .config = PERF_COUNT_SW_TASK_CLOCK};
  event.exclude_kernel = 1;
  check(::syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0, "perf_event_open");
  const int code = PMPI_Init(argc, argv);
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) std::atexit(store_file);
  return code;
}
