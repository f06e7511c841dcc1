/* time_spent SCENE: spends its time in known ways, and prints what it measured of them itself. */
#define _GNU_SOURCE
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static int rank;

static double read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

static double system_seconds(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_stime.tv_sec + 1e-6 * usage.ru_stime.tv_usec;
}

static void compute(double seconds) {
  const double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds;
  while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (volatile int i = 0; i < 200000; ++i) continue;
  }
}

static void fault_pages(double seconds) {
  enum { BYTES = 1 << 20 };
  const double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds;
  while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end) {
    char* pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int at = 0; at < BYTES; at += 4096) pages[at] = 1;
    munmap(pages, BYTES);
  }
}

static void nap(double seconds) {
  usleep(seconds * 1e6);
}

static void in_region(const char* name, void (*action)(double), double seconds) {
  mpitally_region_begin(name);
  action(seconds);
  mpitally_region_end(name);
}

static void* compute_and_nap(void* unused) {
  compute(0.3);
  nap(0.3);
  return unused;
}

static volatile int mpi_has_started;

static void* work_until_mpi_starts(void* unused) {
  while (!mpi_has_started) continue;
  pause();
  return unused;
}

/* It shares a CPU with the main thread, which always goes first. */
static void* wake_often(void* unused) {
  pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0});
  for (;;) nap(0.001);
  return unused;
}

static void start_waking_thread(void) {
  cpu_set_t cpus;
  pthread_t thread;
  CPU_ZERO(&cpus);
  CPU_SET(sched_getcpu(), &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
  pthread_create(&thread, NULL, wake_often, NULL);
}

static void write_with_mpi(void) {
  static char block[4096];
  MPI_File file;
  MPI_File_open(MPI_COMM_SELF, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  for (int i = 0; i < 2000; ++i)
    MPI_File_write_at(file, 0, block, sizeof block, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

int main(int argc, char** argv) {
  const char* scene = argv[1];
  if (strcmp(scene, "outside") == 0) nap(2.2);
  if (strcmp(scene, "early") == 0) in_region("compute", compute, 0.6);
  if (strcmp(scene, "loader") == 0) {
    pthread_t loader;
    pthread_create(&loader, NULL, work_until_mpi_starts, NULL);
    /* So the other ranks spend this long in MPI_Init. */
    if (strcmp(getenv("OMPI_COMM_WORLD_RANK"), "0") == 0) nap(0.3);
  }
  MPI_Init(&argc, &argv);
  mpi_has_started = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double system_before = system_seconds();
  if (strcmp(scene, "phases") == 0) {
    /* The other ranks wait in the barrier meanwhile. */
    if (rank == 0) {
      in_region("compute", compute, 0.4);
      in_region("fault", fault_pages, 0.4);
      in_region("nap", nap, 0.5);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  } else if (strcmp(scene, "loader") == 0 || strcmp(scene, "waker") == 0) {
    if (strcmp(scene, "waker") == 0) start_waking_thread();
    if (rank == 0) nap(0.4);
    MPI_Barrier(MPI_COMM_WORLD);
  } else if (strcmp(scene, "thread") == 0) {
    pthread_t thread;
    nap(0.2);
    pthread_create(&thread, NULL, compute_and_nap, NULL);
    pthread_join(thread, NULL);
  } else if (strcmp(scene, "mpi_io") == 0) {
    mpitally_region_begin("output");
    write_with_mpi();
    mpitally_region_end("output");
  } else if (strcmp(scene, "early") == 0) {
    nap(0.5);
  } else if (strcmp(scene, "paused") == 0) {
    compute(0.1);
    MPI_Pcontrol(0);
    nap(0.6);
    MPI_Pcontrol(1);
  }
  printf("%d %f\n", rank, system_seconds() - system_before);
  MPI_Finalize();
  if (strcmp(scene, "outside") == 0) nap(0.3);
  return 0;
}
