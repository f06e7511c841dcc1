/* The same calls as bindings.F90 and bindings.py, on two ranks. It is also valid C++. */
#include <mpi.h>
#include <mpitally/mpitally.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int rank, index, done, completed, indices[2], out[100] = {0}, in[100], more[100], total;
  const int counts[] = {2, 3}, offsets[] = {0, 2};
  MPI_Request requests[2];
  MPI_Comm copy;
  MPI_Datatype triple;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int other = 1 - rank;

  mpitally_region_begin("planted");
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_set_name(copy, "the copy");
  MPI_Type_contiguous(3, MPI_INT, &triple);
  MPI_Type_commit(&triple);
  MPI_Send(out, 2, triple, other, 1, copy);
  MPI_Recv(in, 100, MPI_INT, MPI_ANY_SOURCE, 1, copy, MPI_STATUS_IGNORE);

  MPI_Irecv(in, 100, MPI_INT, other, 2, copy, &requests[0]);
  MPI_Isend(out, 5, MPI_INT, other, 2, copy, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

  MPI_Irecv(more, 100, MPI_INT, other, 4, copy, &requests[0]);
  MPI_Irecv(in, 100, MPI_INT, other, 3, copy, &requests[1]);
  MPI_Send(out, 7, MPI_INT, other, 3, copy);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
  MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
  MPI_Barrier(copy);
  MPI_Send(out, 11, MPI_INT, other, 4, copy);
  MPI_Waitsome(2, requests, &completed, indices, MPI_STATUSES_IGNORE);

  total = rank + 20;
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, copy);
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_INT, copy);
  MPI_Type_free(&triple);
  MPI_Comm_free(&copy);
  mpitally_region_end("planted");

  if (rank == 0) printf("%d\n", total);
  return MPI_Finalize();
}
