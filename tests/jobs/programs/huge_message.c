/* Broadcasts 4 TiB three times to no one, so the bytes need not exist. */
#include <mpi.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Datatype gibibyte;
  MPI_Type_contiguous(1 << 30, MPI_BYTE, &gibibyte);
  MPI_Type_commit(&gibibyte);
  char start = 0;
  for (int call = 0; call < 3; ++call) MPI_Bcast(&start, 4096, gibibyte, 0, MPI_COMM_SELF);
  MPI_Type_free(&gibibyte);
  MPI_Finalize();
  return 0;
}
