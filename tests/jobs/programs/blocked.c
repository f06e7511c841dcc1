/* Each of five ranks blocks for good, in a different way, on a communicator with reversed ranks. */
#include "ledger.h"

int main(int argc, char** argv) {
  MPI_Comm reversed;
  MPI_Request requests[2];
  int value[2];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  MPI_Comm_set_name(reversed, "reversed");
  MPI_Barrier(reversed);
  if (rank == 0) MPI_Ssend(value, 1, MPI_INT, 1, 7, reversed);
  if (rank == 1) MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);
  if (rank == 2) {
    MPI_Irecv(value, 1, MPI_INT, 0, 8, reversed, &requests[0]);
    MPI_Issend(value + 1, 1, MPI_INT, 4, 9, reversed, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  if (rank == 3) MPI_Barrier(reversed);
  if (rank == 4) {
    MPI_Ibarrier(reversed, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
