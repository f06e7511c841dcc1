/* In each of three rounds, which lie some snapshots apart, rank R sends R + 1 messages of 8 bytes
 * and one of 1024 << R. All ranks but 0 give their own name to the communicator. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  static char bytes[1 << 16];
  char name[32];
  int rank = 0;
  MPI_Comm copy;
  MPI_Init(&argc, &argv);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_rank(copy, &rank);
  snprintf(name, sizeof name, "named by %d", rank);
  if (rank > 0) MPI_Comm_set_name(copy, name);
  for (int round = 0; round < 3; ++round) {
    for (int message = 0; message <= rank + 1; ++message)
      MPI_Bcast(bytes, message <= rank ? 8 : 1024 << rank, MPI_CHAR, 0, MPI_COMM_SELF);
    usleep(200000);
  }
  MPI_Finalize();
  return 0;
}
