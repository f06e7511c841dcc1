/* causes FAULT slow|fixed STEPS: a solver with one cause of lost time, or without it. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
#define APART __attribute__((noinline))

static int rank, ranks, fixed;
static volatile double sink;

/* About a millisecond for each unit. */
APART static void solve(int units) {
  double value = 1;
  for (long turn = 0; turn < units * 500000L; ++turn) value = 0.999 * value + 0.5;
  sink = value;
}

APART static void relax(double* next, const double* now, size_t cells) {
  for (size_t at = 1; at + 1 < cells; ++at) next[at] = 0.5 * (now[at - 1] + now[at + 1]);
}

APART static void fresh_grid(void) {
  enum { cells = 5 << 20 };
  static double *now, *next;
  if (now == NULL) MUST(now = calloc(cells, sizeof *now));
  if (next == NULL) MUST(next = calloc(cells, sizeof *next));
  relax(next, now, cells);
  double* old = now;
  now = next;
  next = fixed ? old : NULL;
  if (!fixed) free(old); /* at fresh_grid */
}

APART static void one_fresh_grid(void) {
  solve(5);
  if (rank == 0) fresh_grid();
}

APART static void small_objects(void) {
  enum { count = 1000 };
  static char* volatile objects[count];
  static char pool[count][2048];
  solve(3);
  for (int pass = 0; pass < 200; ++pass) {
    for (int at = 0; at < count; ++at) {
      if (!fixed) free(objects[at]);
      objects[at] = fixed ? pool[at] : malloc(1100 + (at * 37 + pass * 101) % 900);
    }
  }
}

APART static void system_calls(void) {
  solve(4);
  struct rusage usage;
  for (int call = 0; call < (fixed ? 1 : 15000); ++call)
    getrusage(RUSAGE_SELF, &usage); /* at system_calls */
}

APART static void napping(void) {
  solve(5);
  if (!fixed && rank == 1) usleep(15000); /* at napping */
}

static void take_own_cpu(void) {
  cpu_set_t cpus;
  MUST(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
  const int own = rank % CPU_COUNT(&cpus);
  for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && seen++ != own) CPU_CLR(cpu, &cpus);
  }
  MUST(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
}

APART static void file_lock(void) {
  static int file;
  if (file == 0) {
    take_own_cpu(); /* On the holder's CPU, a rank would wait for that before it got to the lock. */
    MUST((file = open(fixed && rank ? "own.lock" : "table.lock", O_CREAT | O_RDWR, 0600)) > 0);
  }
  MUST(flock(file, LOCK_EX) == 0); /* at file_lock */
  solve(10);
  MUST(flock(file, LOCK_UN) == 0);
}

APART static void* mutex(void* unused) {
  static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
  for (int part = 0; part < 4; ++part) {
    if (!fixed) pthread_mutex_lock(&table); /* at mutex */
    solve(3);
    if (!fixed) pthread_mutex_unlock(&table);
  }
  return unused;
}

APART static void child(void) {
  solve(5);
  if (!fixed && rank == 0) MUST(system("sleep 0.015") == 0); /* at child */
}

/* A grid of 400,000 by 4,000 cells would have either face. */
APART static void wide_halo(void) {
  enum { cells = 400000 };
  static double out[cells], in[cells];
  const int count = fixed ? cells / 100 : cells;
  if (out[0] == 0) memset(out, 1, sizeof out);
  for (int sweep = 0; sweep < 5; ++sweep) {
    solve(1);
    for (int field = 0; field < 4; ++field) {
      MPI_Request requests[2];
      MPI_Irecv(in, count, MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, requests);
      MPI_Isend(out, count, MPI_DOUBLE, (rank + 1) % ranks, 0, MPI_COMM_WORLD,
                requests + 1); /* at wide_halo */
      MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
  }
}

APART static void global_sum(double* values, int count) {
  MUST(MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD) == 0);
}

static double residuals[16000];

APART static void pressure(void) {
  const int count = fixed ? 16000 : 1;
  for (int at = 0; at < 16000; at += count) global_sum(residuals + at, count);
}

APART static void velocity(void) {
  const int count = fixed ? 6000 : 1;
  for (int at = 0; at < 6000; at += count) global_sum(residuals + at, count);
}

APART static void two_solvers(void) {
  solve(2);
  pressure();
  velocity();
}

/* The last rank keeps 8 MB at each step. All use more than that for a while. */
APART static void leak(void) {
  static char* volatile block;
  mpitally_region_begin("scratch");
  MUST(block = malloc(40 << 20));
  memset(block, 1, 40 << 20);
  free(block);
  mpitally_region_end("scratch");
  mpitally_region_begin("history");
  solve(20);
  for (int part = 0; part < 8 && rank == ranks - 1 && !fixed; ++part) {
    MUST(block = malloc(1 << 20));
    memset(block, 1, 1 << 20);
    solve(5);
  }
  mpitally_region_end("history");
}

static void* heartbeat(void* unused) {
  while (usleep(100000) == 0) continue;
  return unused;
}

static void* work(void* unused) {
  solve(20);
  return unused;
}

static void in_threads(void* (*body)(void*), int count) {
  pthread_t threads[2];
  for (int each = 0; each < count; ++each)
    MUST(pthread_create(threads + each, NULL, body, NULL) == 0);
  for (int each = 0; each < count; ++each) pthread_join(threads[each], NULL);
}

/* One thread only ever sleeps, and the main one waits for a worker. */
static void resting_threads(void) {
  static pthread_t beating;
  if (beating == 0) MUST(pthread_create(&beating, NULL, heartbeat, NULL) == 0);
  in_threads(work, 1);
}

static int steps;

static void* take_turns(void* unused) {
  for (int step = 0; step < steps; ++step) mutex(NULL);
  return unused;
}

int main(int argc, char** argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  fixed = strcmp(argv[2], "fixed") == 0;
  steps = atoi(argv[3]);
  void (*advance)(void) = NULL;
#define CHOOSE(name) advance = strcmp(argv[1], #name) == 0 ? name : advance
  CHOOSE(fresh_grid), CHOOSE(one_fresh_grid), CHOOSE(small_objects), CHOOSE(system_calls);
  CHOOSE(napping), CHOOSE(file_lock), CHOOSE(child), CHOOSE(wide_halo), CHOOSE(two_solvers);
  CHOOSE(leak), CHOOSE(resting_threads);
  if (strcmp(argv[1], "mutex") == 0) in_threads(take_turns, 2);
  for (int step = 0; advance != NULL && step < steps; ++step) {
    advance();
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
