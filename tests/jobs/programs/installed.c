#include <mpi.h>
#include <mpitally/mpitally.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  mpitally_region_begin("step");
  for (int turn = 0; turn < 7; ++turn) MPI_Barrier(MPI_COMM_WORLD);
  mpitally_region_end("step");
  MPI_Finalize();
  return 0;
}
