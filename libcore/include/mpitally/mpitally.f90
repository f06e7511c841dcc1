! Regions for the mpitally profiler. The module holds only interfaces, so a program built with another
! compiler than the installed mpitally.mod was can compile this file instead.
module mpitally
  implicit none

  integer, parameter :: MPITALLY_OK = 0
  ! The name is blank or longer than 4,096 characters.
  integer, parameter :: MPITALLY_ERROR_NAME = -1
  ! The name is not that of the innermost region open on this thread.
  integer, parameter :: MPITALLY_ERROR_MISMATCH = -2

  ! Trailing blanks are not part of a name.
  interface
    subroutine mpitally_region_begin(name, ierror)
      character(len=*), intent(in) :: name
      integer(kind=selected_int_kind(9)), intent(out), optional :: ierror
    end subroutine

    subroutine mpitally_region_end(name, ierror)
      character(len=*), intent(in) :: name
      integer(kind=selected_int_kind(9)), intent(out), optional :: ierror
    end subroutine
  end interface
end module
