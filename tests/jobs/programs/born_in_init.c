// Once the file `now` exists, a thread starts another, which uses 0.3 s of CPU time after MPI_Init.
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

static sem_t initialised;

static void* work(void* unused) {
  sem_wait(&initialised);
  struct timespec used = {0, 0};
  while (used.tv_sec == 0 && used.tv_nsec < 300000000)
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return unused;
}

static void* start_worker(void* unused) {
  while (access("now", F_OK) != 0) usleep(10000);
  pthread_t worker;
  pthread_create(&worker, NULL, work, NULL);
  pthread_join(worker, NULL);
  return unused;
}

int main(int argc, char** argv) {
  pthread_t parent;
  sem_init(&initialised, 0, 0);
  pthread_create(&parent, NULL, start_worker, NULL);
  MPI_Init(&argc, &argv);
  sem_post(&initialised);
  pthread_join(parent, NULL);
  MPI_Finalize();
  return 0;
}
