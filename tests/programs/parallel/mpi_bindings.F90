! Three reductions of five integers, through the binding that BINDING chooses.
program bindings
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
  integer :: parts(5) = 1, sums(5), step, error

  call MPI_Init(error)
  do step = 1, 3
    call MPI_Allreduce(parts, sums, 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
  if (any(sums /= 2)) stop 1
end program
