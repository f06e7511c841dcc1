/* A program's own account of its calls and bytes, written to ledger.RANK for a test to compare. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static FILE* ledger;
static int rank, size;

#define REQUIRE(condition)                                                    \
  do {                                                                        \
    if (!(condition)) {                                                       \
      fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
      exit(1);                                                                \
    }                                                                         \
  } while (0)

/* Makes a call, and notes the bytes that belong to it. */
#define CALL(function, sent, received, ...)                                   \
  do {                                                                        \
    REQUIRE(MPI_##function(__VA_ARGS__) == MPI_SUCCESS);                      \
    note_call("MPI_" #function, 1, (long long)(sent), (long long)(received)); \
  } while (0)

static inline void note_call(const char* function, int calls, long long sent, long long received) {
  fprintf(ledger, "call %s %d %lld %lld\n", function, calls, sent, received);
}

static inline void note_message(int world_rank, long long bytes) {
  fprintf(ledger, "peer %d 1 %lld\n", world_rank, bytes);
}

static inline void open_ledger(void) {
  char name[32];
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  snprintf(name, sizeof name, "ledger.%d", rank);
  ledger = fopen(name, "w");
  REQUIRE(ledger != NULL);
}
