! Each region's least, mean and greatest time over the ranks of a communicator.
module sojourn_mpi
  implicit none

  interface
    ! Collective. Rank 0 prints, by default to the standard output unit. With mpi_f08, pass
    ! comm%MPI_VAL. The status is 0 or a negative errno.
    subroutine sj_mpi_print(comm, unit, status)
      integer(4), intent(in) :: comm
      integer(4), intent(in), optional :: unit
      integer(4), intent(out), optional :: status
    end subroutine
  end interface
end module
