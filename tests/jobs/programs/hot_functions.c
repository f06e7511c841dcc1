// Spends known times in known functions. The first argument says which; see `main`.
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "await_collector.h"
#include "hot_spin.h"

__attribute__((noinline)) void heavy(double seconds) {
  SPIN(seconds);  // line of heavy
}

static inline __attribute__((always_inline)) void inlined(double seconds) {
  SPIN(seconds);
}

__attribute__((noinline)) void light(double seconds) {
  SPIN(seconds);
}

__attribute__((noinline)) void step(void) {
  heavy(0.4);
  inlined(0.2);
  light(0.1);
}

static void call_library(const char* path, const char* name) {
  void* library = dlopen(path, RTLD_NOW);
  ((void (*)(double))dlsym(library, name))(0.2);
  dlclose(library);
}

static void call_maths(double seconds) {
  volatile double value = 1.5;
  for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
    for (int turn = 0; turn < 10000; ++turn) value = 1.5 + sin(pow(value, value));
  }
}

int main(int argc, char** argv) {
  int rank = 0;
  const char* mode = argv[1];
  if (strcmp(mode, "deleted") == 0) unlink(argv[0]);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int sampled = await_collector();
  if (strcmp(mode, "split") == 0) {
    step();
    call_library(argv[2], "first_plugin");
    call_library(argv[3], "second_plugin");
    call_maths(0.2);
  } else if (strcmp(mode, "threads") == 0) {
#pragma omp parallel num_threads(3)
    {
#pragma omp single
      while (await_collector() < sampled + 2) continue;
      heavy(0.3);
    }
    light(0.9);
  } else if (strcmp(mode, "uneven") == 0) {
    heavy(0.3);
    light(rank == 1 ? 0.9 : 0.1);
  } else if (strcmp(mode, "lagging") == 0) {
    // Rank 0 must have to wait, even if other programs leave it much less of a CPU than rank 1.
    const double start = MPI_Wtime();
    heavy(0.3);
    light(0.1);
    MPI_Barrier(MPI_COMM_WORLD);
    const double end = start + 3 * (MPI_Wtime() - start);
    for (int turn = 0; rank == 1 && (turn < 8 || MPI_Wtime() < end); ++turn) light(0.1);
  } else if (strcmp(mode, "crowd") == 0) {
#pragma omp parallel num_threads(24)
    {
      usleep(300000);
      heavy(0.02);
    }
  } else if (strcmp(mode, "copying") == 0) {
    static char from[1 << 24], to[1 << 24];
    for (double end = cpu_seconds() + 0.3; cpu_seconds() < end;) {
      MPI_Sendrecv(from, sizeof from, MPI_CHAR, 0, 0, to, sizeof to, MPI_CHAR, 0, 0, MPI_COMM_SELF,
                   MPI_STATUS_IGNORE);
    }
  } else {
    heavy(0.3);
    if (strcmp(mode, "killed") == 0) raise(SIGKILL);
    if (strcmp(mode, "stuck") == 0) sleep(100);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
