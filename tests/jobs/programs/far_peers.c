/* Rank 1 exchanges messages with the first rank and the last in turn. */
#include "ledger.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  open_ledger();
  for (int round = 0; round < 6; ++round) {
    const int far = round % 2 == 0 ? 0 : size - 1;
    if (rank != 1 && rank != far) continue;
    const int peer = rank == 1 ? far : 1;
    char data[8] = "";
    CALL(Sendrecv_replace, round + 1, round + 1, data, round + 1, MPI_CHAR, peer, 0, peer, 0,
         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    note_message(peer, round + 1);
  }
  fclose(ledger);
  return MPI_Finalize();
}
