! The same calls as bindings.c, through mpif.h or, with USE_MPI or USE_F08 defined, a module.
#ifdef USE_F08
#define HANDLE(kind) type(kind)
#define IERROR
#else
#define HANDLE(kind) integer
#define IERROR , ierror
#endif
program bindings
  use mpitally
#if defined(USE_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if !defined(USE_F08) && !defined(USE_MPI)
  include 'mpif.h'
#endif
  integer :: rank, other, which, completed, indices(2), ierror
  integer :: out(100) = 0, in(100), more(100), total(1)
  integer :: counts(2) = [2, 3], offsets(2) = [0, 2]
  logical :: done
  character(len=20) :: padded = 'planted'
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Comm) :: copy
  HANDLE(MPI_Datatype) :: triple

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank IERROR)
  other = 1 - rank

  call mpitally_region_begin(padded)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy IERROR)
  call MPI_Comm_set_name(copy, 'the copy' IERROR)
  call MPI_Type_contiguous(3, MPI_INTEGER, triple IERROR)
  call MPI_Type_commit(triple IERROR)
  call MPI_Send(out, 2, triple, other, 1, copy IERROR)
  call MPI_Recv(in, 100, MPI_INTEGER, MPI_ANY_SOURCE, 1, copy, MPI_STATUS_IGNORE IERROR)

  call MPI_Irecv(in, 100, MPI_INTEGER, other, 2, copy, requests(1) IERROR)
  call MPI_Isend(out, 5, MPI_INTEGER, other, 2, copy, requests(2) IERROR)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE IERROR)

  call MPI_Irecv(more, 100, MPI_INTEGER, other, 4, copy, requests(1) IERROR)
  call MPI_Irecv(in, 100, MPI_INTEGER, other, 3, copy, requests(2) IERROR)
  call MPI_Send(out, 7, MPI_INTEGER, other, 3, copy IERROR)
  call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE IERROR)
  call MPI_Test(requests(1), done, MPI_STATUS_IGNORE IERROR)
  call MPI_Barrier(copy IERROR)
  call MPI_Send(out, 11, MPI_INTEGER, other, 4, copy IERROR)
  call MPI_Waitsome(2, requests, completed, indices, MPI_STATUSES_IGNORE IERROR)

  total = rank + 20
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, copy IERROR)
  call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_INTEGER, &
                      copy IERROR)
  call MPI_Type_free(triple IERROR)
  call MPI_Comm_free(copy IERROR)
  call mpitally_region_end('planted', ierror)
  if (ierror /= MPITALLY_OK) error stop 'the region did not end'

  ! Once a name is expected, neither its padding nor a name that it begins may mislead.
  do which = 1, 6
    padded = merge('again', 'aga  ', which <= 4)
    call mpitally_region_begin(padded)
    call mpitally_region_end(trim(padded))
  end do

  if (rank == 0) print '(i0)', total
  call MPI_Finalize(ierror)
end program
