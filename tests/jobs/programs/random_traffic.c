/* random_traffic SEED THREADS ROUNDS: seeded messages on shuffled communicators, completed in every
 * way. Each thread's receives are posted by the main thread. */
#include <pthread.h>

#include "ledger.h"

enum { messages = 6, largest = 20000, max_threads = 8 };

struct Worker {
  pthread_t thread;
  MPI_Comm communicator;
  int world_ranks[64];
  int rank;
  unsigned seed; /* in step on all ranks */
  MPI_Request early;
  char early_buffer[64];
  char out[largest], in[messages][largest];
};

static struct Worker workers[max_threads];
static int rounds;

static void complete(int way, int count, MPI_Request* requests) {
  int index, done = 0, indices[2 * messages];
  MPI_Status statuses[2 * messages];
  for (int left = count; left > 0; left -= done) {
    if (way == 0) {
      CALL(Wait, 0, 0, &requests[left - 1], MPI_STATUS_IGNORE);
      done = 1;
    } else if (way == 1) {
      CALL(Test, 0, 0, &requests[left - 1], &done, statuses);
    } else if (way == 2) {
      CALL(Waitany, 0, 0, count, requests, &index, MPI_STATUS_IGNORE);
      done = 1;
    } else if (way == 3) {
      CALL(Testany, 0, 0, count, requests, &index, &done, MPI_STATUS_IGNORE);
    } else if (way == 4) {
      CALL(Waitsome, 0, 0, count, requests, &done, indices, MPI_STATUSES_IGNORE);
    } else if (way == 5) {
      CALL(Testsome, 0, 0, count, requests, &done, indices, statuses);
    } else if (way == 6) {
      CALL(Testall, 0, 0, count, requests, &done, MPI_STATUSES_IGNORE);
      done *= count;
    } else {
      CALL(Waitall, 0, 0, count, requests, statuses);
      done = count;
    }
    if (!done) sched_yield();
  }
}

static void* work(void* argument) {
  struct Worker* self = argument;
  for (int round = 0; round < rounds; ++round) {
    MPI_Request requests[2 * messages];
    int count = 0;
    for (int message = 0; message < messages; ++message) {
      const int from = rand_r(&self->seed) % size, to = rand_r(&self->seed) % size;
      const int limit = rand_r(&self->seed) % 4 ? 100 : largest;
      const int bytes = rand_r(&self->seed) % limit, tag = 1 + round * messages + message;
      if (to == self->rank) {
        CALL(Irecv, 0, bytes, self->in[message], largest, MPI_BYTE,
             bytes % 2 ? from : MPI_ANY_SOURCE, tag, self->communicator, &requests[count++]);
      }
      if (from == self->rank) {
        CALL(Isend, bytes, 0, self->out, bytes, MPI_BYTE, to, tag, self->communicator,
             &requests[count++]);
        note_message(self->world_ranks[to], bytes);
      }
    }
    complete(rand_r(&self->seed) % 8, count, requests);
  }
  CALL(Send, 11, 0, self->out, 11, MPI_BYTE, self->rank, 0, self->communicator);
  note_message(rank, 11);
  CALL(Wait, 0, 0, &self->early, MPI_STATUS_IGNORE);
  return NULL;
}

int main(int argc, char** argv) {
  const int threads = atoi(argv[2]);
  const int wanted = threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
  int provided;
  rounds = atoi(argv[3]);
  MPI_Init_thread(&argc, &argv, wanted, &provided);
  REQUIRE(provided >= wanted);
  open_ledger();
  for (int at = 0; at < threads; ++at) {
    struct Worker* worker = &workers[at];
    worker->seed = atoi(argv[1]) + at;
    CALL(Comm_split, 0, 0, MPI_COMM_WORLD, 0, (size - rank + at) % size, &worker->communicator);
    MPI_Comm_rank(worker->communicator, &worker->rank);
    CALL(Allgather, 4, 4 * size, &rank, 1, MPI_INT, worker->world_ranks, 1, MPI_INT,
         worker->communicator);
    CALL(Irecv, 0, 11, worker->early_buffer, 64, MPI_BYTE, worker->rank, 0, worker->communicator,
         &worker->early);
  }
  for (int at = 0; at < threads; ++at)
    pthread_create(&workers[at].thread, NULL, work, &workers[at]);
  for (int at = 0; at < threads; ++at) pthread_join(workers[at].thread, NULL);
  return MPI_Finalize();
}
