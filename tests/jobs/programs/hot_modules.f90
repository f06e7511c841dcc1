module solver
contains
  subroutine relax(seconds)
    real :: seconds, start, now
    integer, volatile :: turn
    call cpu_time(start)
    now = start
    do while (now < start + seconds)
      do turn = 1, 1000000
      end do
      call cpu_time(now)
    end do
  end subroutine
end module

subroutine norm(seconds)
  real :: seconds, start, now
  integer, volatile :: turn
  call cpu_time(start)
  now = start
  do while (now < start + seconds)
    do turn = 1, 1000000
    end do
    call cpu_time(now)
  end do
end subroutine

program hot_modules
  use mpi
  use solver
  integer :: error
  call MPI_Init(error)
  call sleep(1) ! for the collector to start
  call relax(0.3)
  call norm(0.1)
  call MPI_Finalize(error)
end program
