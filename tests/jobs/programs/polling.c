/* Waits for tag 4, then polls in vain for tags 5 and 6 in turn, and ends without warning. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI_Request request;
  int found;
  MPI_Init(&argc, &argv);
  MPI_Sendrecv(NULL, 0, MPI_INT, 0, 4, NULL, 0, MPI_INT, 0, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Irecv(NULL, 0, MPI_INT, 0, 5, MPI_COMM_WORLD, &request);
  for (int round = 0; round < 1000; ++round) {
    MPI_Test(&request, &found, MPI_STATUS_IGNORE);
    MPI_Iprobe(0, 6, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
  _exit(0);
}
