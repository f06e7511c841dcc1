/* Regions with known page faults and CPU time. The argument names the scenario. */
#include <mpitally/mpitally.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "touch_pages.h"

#ifdef _OPENMP
#include <mpi.h>

/* One worker is older than MPI_Init and two are younger. None of them calls mpitally. */
static int hybrid(void) {
  int level = 0;
#pragma omp parallel num_threads(2)
  touch_pages(1);
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
  mpitally_region_begin("team");
#pragma omp parallel num_threads(4)
  touch_pages(10000);
  mpitally_region_end("team");
  return MPI_Finalize();
}
#endif

static double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void empty_regions(const char* name, int number) {
  for (int round = 0; round < number; ++round) {
    mpitally_region_begin(name);
    mpitally_region_end(name);
  }
}

static int clocks(void) {
  empty_regions("first", 1);
  for (int round = 0; round < 20; ++round) {
    usleep(100);
    empty_regions("after a switch", 1);
  }
  empty_regions("often", 100000);
  mpitally_region_begin("asleep");
  usleep(100000);
  mpitally_region_end("asleep");
  mpitally_region_begin("busy");
  for (const double began = cpu_seconds(); cpu_seconds() < began + 0.05;) {
  }
  return mpitally_region_end("busy");
}

/* The two calls of getppid mark the steady part in a trace. */
static int pairs(void) {
  empty_regions("pair", 2);
  getppid();
  empty_regions("pair", 50000);
  getppid();
  return 0;
}

static int pages(void) {
  mpitally_region_begin("touch");
  touch_pages(2000);
  usleep(1000);
  return mpitally_region_end("touch");
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  touch_pages(1);
#ifdef _OPENMP
  if (strcmp(argv[1], "hybrid") == 0) return hybrid();
#endif
  if (strcmp(argv[1], "clocks") == 0) return clocks();
  if (strcmp(argv[1], "pairs") == 0) return pairs();
  return strcmp(argv[1], "pages") == 0 ? pages() : 2;
}
