! Calls GPTL as the perf_mod of CESM and E3SM does, and writes the files that their t_prf writes.
program cime
  use mpi
  use omp_lib
  implicit none
  integer, external :: gptlsetoption, gptlsetutr, gptlinitialize, gptlfinalize, gptlstart, &
    gptlstop, gptlstartstop_vals, gptlprefix_set, gptlprefix_unset, gptlenable, gptldisable, &
    gptlstamp, gptlprint_mode_query, gptlprint_mode_set, gptlpr_file, gptlpr_summary_file, &
    gptlstart_handle, gptlstop_handle
  character(len=32) :: path
  integer :: rank, status, step, mode
  integer(8) :: handle
  real(8) :: wall, user, system

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call check(gptlprefix_set('early:'))
  call check(gptlsetutr(4))
  call check(gptlsetoption(2, 0))
  call check(gptlsetoption(28, 1))
  call check(gptlsetoption(5, 99999))
  call check(gptlsetoption(52, 2))
  call check(gptlsetoption(27, 0))
  call check(gptlinitialize())
  call check(gptlstamp(wall, user, system))

  call check(gptlstart('CPL:RUN_LOOP'))
  do step = 1, 5
    call pair('CPL:CLOCK_ADVANCE')
    call check(gptlprefix_set('a:'))
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) call check(gptlprefix_set('t1_'))
    call pair('phys')
    call check(gptlprefix_unset())
    !$omp end parallel
    call pair('dyn')
    call check(gptlprefix_unset())
  end do
  call check(gptldisable())
  call pair('hidden')
  call check(gptlenable())
  call check(gptlstop('CPL:RUN_LOOP'))

  handle = 0
  call check(gptlstart_handle('handled', handle))
  call check(gptlstop_handle('handled', handle))
  call check(gptlstartstop_vals('CPL:ATM_RUN', 1000.25d0*(rank + 1), 4))
  call check(gptlstartstop_vals('CPL:ATM_RUN', 1d0, 0))
  if (rank == 1) call check(gptlstart('only on one'))

  mode = gptlprint_mode_query()
  call check(gptlprint_mode_set(2))
  if (rank == 0) call write_banner('model_timing_stats')
  call check(gptlpr_summary_file(MPI_COMM_WORLD, 'model_timing_stats'))
  write (path, '(a, i0)') 'model_timing.', rank
  call write_banner(path)
  call check(gptlpr_file(trim(path)))
  call check(gptlprint_mode_set(mode))
  call check(gptlfinalize())
  call MPI_Finalize(status)

contains

  subroutine check(result)
    integer, intent(in) :: result
    if (result /= 0) error stop 'a call failed'
  end subroutine

  subroutine pair(name)
    character(len=*), intent(in) :: name
    call check(gptlstart(name))
    call check(gptlstop(name))
  end subroutine

  subroutine write_banner(file)
    character(len=*), intent(in) :: file
    open (10, file=file)
    write (10, '(a)') 'banner'
    close (10)
  end subroutine
end program
