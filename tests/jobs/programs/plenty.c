/* plenty WHAT NUMBER: one rank that has that many of something. */
#include <dlfcn.h>
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Broadcasts three times to no one, so the bytes need not exist. */
static void gibibytes(int number) {
  MPI_Datatype gibibyte;
  MPI_Type_contiguous(1 << 30, MPI_BYTE, &gibibyte);
  MPI_Type_commit(&gibibyte);
  char start = 0;
  for (int call = 0; call < 3; ++call) MPI_Bcast(&start, number, gibibyte, 0, MPI_COMM_SELF);
  MPI_Type_free(&gibibyte);
}

static void communicators(int number) {
  for (int made = 0; made < number; ++made) {
    MPI_Comm copy;
    MPI_Comm_dup(made % 2 ? MPI_COMM_WORLD : MPI_COMM_SELF, &copy);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);
  }
}

/* Waits for messages that never come, until an alarm ends it. */
static void receives(int number) {
  MPI_Request* requests = calloc(number, sizeof(MPI_Request));
  for (int tag = 0; tag < number; ++tag) {
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, tag, MPI_COMM_WORLD, &requests[tag]);
  }
  ualarm(400000, 0);
  MPI_Waitall(number, requests, MPI_STATUSES_IGNORE);
  free(requests);
}

/* Sends its first message once the regions have taken its memory. */
static void regions(int number) {
  char name[16];
  for (int made = 0; made < number; ++made) {
    snprintf(name, sizeof name, "%d", made);
    mpitally_region_begin(name);
    mpitally_region_end(name);
  }
  MPI_Sendrecv_replace(name, 16, MPI_BYTE, 0, 0, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Calls `enter` in ./0.so, ./1.so and so on. */
static void libraries(int number) {
  char name[32];
  for (int loaded = 0; loaded < number; ++loaded) {
    snprintf(name, sizeof name, "./%d.so", loaded);
    ((void (*)(void))dlsym(dlopen(name, RTLD_NOW), "enter"))();
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (strcmp(argv[1], "gibibytes") == 0) gibibytes(atoi(argv[2]));
  if (strcmp(argv[1], "communicators") == 0) communicators(atoi(argv[2]));
  if (strcmp(argv[1], "receives") == 0) receives(atoi(argv[2]));
  if (strcmp(argv[1], "regions") == 0) regions(atoi(argv[2]));
  if (strcmp(argv[1], "libraries") == 0) libraries(atoi(argv[2]));
  return MPI_Finalize();
}
