// Uses 0.3 s of CPU time each before MPI_Init, within it and after it. Rank 0 stays in MPI_Init
// until the file `go` lets rank 1 begin, and has a thread that works there once `work` exists.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void work(void) {
  const double end = cpu_seconds(CLOCK_THREAD_CPUTIME_ID) + 0.3;
  while (cpu_seconds(CLOCK_THREAD_CPUTIME_ID) < end) {
  }
}

static void* work_after(void* file) {
  while (access(file, F_OK) != 0) usleep(10000);
  work();
  return NULL;
}

int main(int argc, char** argv) {
  const char* rank = getenv("OMPI_COMM_WORLD_RANK");
  const int is_first = rank != NULL && rank[0] == '0';
  pthread_t within, after;
  work_after(is_first ? "." : "go");
  if (is_first) pthread_create(&within, NULL, work_after, "work");
  if (is_first) pthread_create(&after, NULL, work_after, "initialised");
  const double before = cpu_seconds(CLOCK_PROCESS_CPUTIME_ID);
  MPI_Init(&argc, &argv);
  if (is_first) {
    fclose(fopen("initialised", "w"));
    pthread_join(within, NULL);
    pthread_join(after, NULL);
  }
  MPI_Finalize();
  if (is_first) printf("%f\n", cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - before);
  return 0;
}
