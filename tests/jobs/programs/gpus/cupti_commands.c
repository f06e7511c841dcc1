// Gives known commands to the stand-in for CUPTI. With "killed" it then waits and is killed.
// With "before" or "after", it uses CUPTI itself from before or after MPI_Init.
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cupti_stand_in.h"

static int launch_within_mpi(MPI_Comm communicator, int key, void* value, void* own) {
  (void)communicator, (void)key, (void)value, (void)own;
  launch("packing", 0, 70000, 71000);
  return MPI_SUCCESS;
}

// Either way, the first kernel's buffer goes to the side that did not allocate it.
static int share_cupti(int is_first) {
  if (!is_first) MPI_Init(NULL, NULL);
  if (!is_first) synchronise();
  if (is_first) trace_by_itself();
  launch("first", 0, 1000, 2000);
  is_first ? (void)MPI_Init(NULL, NULL) : trace_by_itself();
  synchronise();
  launch("second", 0, 3000, 4000);
  return MPI_Finalize();
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "killed") != 0) return share_cupti(argv[1][0] == 'b');
  MPI_Init(&argc, &argv);
  usleep(50000);
  mpitally_region_begin("step");
  launch("_Z5solvef", 0, 1000, 11000);
  launch("_Z5solved", 0, 6000, 21000);
  transfer(up, 100, 16000, 26000);
  transfer(down, 200, 30000, 31000);
  transfer(across, 300, 31000, 33000);
  transfer(fill, 400, 33000, 36000);
  mpitally_region_end("step");
  for (unsigned long at = 1; at <= 40000; ++at) launch("tiny", 1, 2 * at, 2 * at + 1);
  drop(3);

  MPI_Pcontrol(0);
  launch("paused", 0, 60000, 61000);
  MPI_Pcontrol(1);
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, launch_within_mpi, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
  MPI_Comm_delete_attr(MPI_COMM_WORLD, key);

  if (argc > 1) {
    usleep(300000);
    synchronise();
  }
  launch("unfinished", 0, 0, 0);
  if (argc > 1) {
    usleep(300000);
    synchronise();
    raise(SIGKILL);
  }
  MPI_Finalize();
  launch("afterwards", 0, 80000, 81000);
  return 0;
}
