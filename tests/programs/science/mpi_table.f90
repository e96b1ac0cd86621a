! The odd ranks' table goes to standard output, and that of all to a file.
program mpi_table
  use mpi
  use mfm_timer
  use sojourn_mpi
  implicit none
  integer :: rank, half, status

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), rank, half, status)
  call MFM_TimerStart('dyn')
  call MFM_TimerStop('dyn')
  if (rank == 1) print '(a)', 'before'
  if (mod(rank, 2) == 1) call sj_mpi_print(half)
  if (rank == 1) print '(a)', 'after'
  call MFM_TimerStart('step')
  !$omp parallel num_threads(2)
  call MFM_TimerStart('work')
  call MFM_TimerStop('work')
  !$omp end parallel
  call MFM_TimerStop('step')
  if (rank == 0) open (10, file='all.log')
  call sj_mpi_print(MPI_COMM_WORLD, 10, status)
  if (status /= 0) error stop
  call MPI_Finalize(status)
end program
