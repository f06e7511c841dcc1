/* Makes calls that differ from the one before in only one respect. */
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <unistd.h>

/* One call instruction on one path, for two functions and in three regions. */
__attribute__((noipa)) static void ask(int (*function)(MPI_Comm, int*), const char* region,
                                       int times) {
  int answer = 0;
  if (region != NULL) mpitally_region_begin(region);
  for (int call = 0; call < times; ++call) function(MPI_COMM_WORLD, &answer);
  if (region != NULL) mpitally_region_end(region);
}

static void poll_in_vain(int times) {
  int found = 0;
  for (int call = 0; call < times; ++call)
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const char* regions[] = {NULL, "a", "b"};
  for (volatile int turn = 0; turn < 60; ++turn)
    ask(turn / 3 % 2 ? MPI_Comm_size : MPI_Comm_rank, regions[turn / 2 % 3], 3 + turn % 6);

  poll_in_vain(1000);
  MPI_Barrier(MPI_COMM_WORLD);
  poll_in_vain(2000);
  ask(NULL, "between", 0);
  poll_in_vain(3000);
  usleep(50000);
  poll_in_vain(4000);
  return MPI_Finalize();
}
