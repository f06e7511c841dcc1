/* paced MILLISECONDS MESSAGES [REGION]: each rank sleeps in REGION, by default "work", and then
 * passes messages round a ring. */
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank, ranks;
  double values[64] = {0};
  MPI_Init(&argc, &argv);
  if (argc < 3) MPI_Abort(MPI_COMM_WORLD, 2);
  const char* work = argc > 3 ? argv[3] : "work";
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  mpitally_region_begin(work);
  usleep(1000 * atoi(argv[1]));
  mpitally_region_end(work);
  for (int message = 0; message < atoi(argv[2]); ++message) {
    mpitally_region_begin("halo");
    MPI_Sendrecv_replace(values, 64, MPI_DOUBLE, (rank + 1) % ranks, 0, MPI_ANY_SOURCE, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    mpitally_region_end("halo");
  }
  return MPI_Finalize();
}
