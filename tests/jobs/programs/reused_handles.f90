! Frees its communicator and datatype in each round, so that the next ones get the same numbers.
program reused_handles
  use mpi
  implicit none
  integer :: round, turn, copy, block, ierror
  integer :: values(4) = 0
  call MPI_Init(ierror)
  do round = 1, 4
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
    call MPI_Type_contiguous(round, MPI_INTEGER, block, ierror)
    call MPI_Type_commit(block, ierror)
    do turn = 1, 10 * round
      call MPI_Bcast(values, 1, block, 0, copy, ierror)
    end do
    call MPI_Type_free(block, ierror)
    if (round == 2) then
      call PMPI_Comm_free(copy, ierror)
    else
      call MPI_Comm_free(copy, ierror)
    end if
  end do
  call MPI_Finalize(ierror)
end program
