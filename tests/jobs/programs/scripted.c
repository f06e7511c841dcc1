/* scripted THREADS MICROSECONDS STEP...: every thread takes the steps, which are +NAME and -NAME to
 * begin and end a region, a number of pages to touch, or "mpi" for a call. With 0 microseconds it
 * takes them once. Otherwise it repeats them until the process is killed, after that time. */
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "touch_pages.h"

enum { max_threads = 16 };
static char** steps;
static long microseconds;
static pthread_barrier_t first_round;

static void take_steps(void) {
  int size = 0;
  for (char** step = steps; *step != NULL; ++step) {
    const char kind = **step;
    if (kind == '+' && mpitally_region_begin(*step + 1) != MPITALLY_OK) exit(9);
    if (kind == '-' && mpitally_region_end(*step + 1) != MPITALLY_OK) exit(9);
    if (kind == 'm') MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (kind >= '0' && kind <= '9') touch_pages(atoi(*step));
  }
}

static void* work(void* unused) {
  take_steps();
  pthread_barrier_wait(&first_round);
  while (microseconds > 0) take_steps();
  return unused;
}

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  const int threads = atoi(argv[1]);
  microseconds = atol(argv[2]);
  steps = argv + 3;
  pthread_t ids[max_threads];
  pthread_barrier_init(&first_round, NULL, threads + 1);
  for (int at = 0; at < threads; ++at) pthread_create(&ids[at], NULL, work, NULL);
  pthread_barrier_wait(&first_round);
  if (microseconds > 0) {
    usleep(microseconds);
    raise(SIGKILL);
  }
  for (int at = 0; at < threads; ++at) pthread_join(ids[at], NULL);
  return MPI_Finalize();
}
