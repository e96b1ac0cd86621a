! A toy energy-balance model of a planet that keeps one side to its sun, with two faults that real
! models have. docs/climate-example.md finds both.
!
!   climate [deal] [private]
!
! Each rank has a slice of longitudes, and its threads share out the latitudes.
!   deal     Deals the longitudes out in turn, so that every rank gets some daylight.
!   private  Works out each column's energy budget before taking the critical section.
program climate
  use mpi
  use mfm_timer
  implicit none

  integer, parameter :: longitudes = 96, latitudes = 48, steps = 20
  integer, parameter :: wavelengths = 2000, levels = 500
  real(8), parameter :: pi = acos(-1d0), solar = 1361d0, stefan_boltzmann = 5.67d-8

  real(8), allocatable :: longitude(:), temperature(:, :), heating(:, :)
  real(8) :: energy, mean_temperature
  integer :: rank, ranks, step, provided, error
  logical :: private_budget

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call MFM_TimerInit('radiation', MFM_USRSYS, 1)
  private_budget = asked_for('private')
  call share_out(asked_for('deal'))

  do step = 1, steps
    call MFM_TimerStart('step')
    call physics()
    call transport()
    call MFM_TimerStop('step')
  end do

  if (rank == 0) then
    print '(a, f0.2, a)', 'Mean temperature: ', mean_temperature, ' K'
    call MFM_TimerPrint(MFM_ALL_TIMERS, MFM_LOG_STDOUT)
  end if
  call MPI_Finalize(error)
  deallocate (longitude, temperature, heating)

contains

  logical function asked_for(word)
    character(len=*), intent(in) :: word
    character(len=16) :: argument
    integer :: i

    asked_for = .false.
    do i = 1, command_argument_count()
      call get_command_argument(i, argument)
      asked_for = asked_for .or. argument == word
    end do
  end function

  subroutine share_out(deal)
    logical, intent(in) :: deal
    integer :: i

    if (deal) then
      longitude = [(i, i=rank, longitudes - 1, ranks)]
    else
      ! The first fault: with whole slices, some ranks have all the daylight and others none.
      longitude = [(i, i=rank*longitudes/ranks, (rank + 1)*longitudes/ranks - 1)]
    end if
    longitude = (longitude + 0.5d0)*2*pi/longitudes
    allocate (temperature(size(longitude), latitudes), source=255d0)
    allocate (heating, mold=temperature)
  end subroutine

  subroutine physics()
    integer :: j

    call MFM_TimerStart('physics')
    energy = 0
    !$omp parallel
    call MFM_TimerStart('radiation')
    !$omp do
    do j = 1, latitudes
      call radiate(j)
    end do
    !$omp end do nowait
    call MFM_TimerStop('radiation')
    !$omp barrier

    call MFM_TimerStart('budget')
    !$omp do
    do j = 1, latitudes
      call add_to_budget(j)
    end do
    !$omp end do nowait
    call MFM_TimerStop('budget')
    !$omp end parallel
    call MFM_TimerStop('physics')
  end subroutine

  ! Sunlight is worked out wavelength by wavelength, so a column costs far more by day.
  subroutine radiate(j)
    integer, intent(in) :: j
    real(8) :: sun_height, absorbed
    integer :: i, band

    do i = 1, size(longitude)
      sun_height = sin(longitude(i))*sin((j - 0.5d0)*pi/latitudes)
      absorbed = 0
      if (sun_height > 0) then
        do band = 1, wavelengths
          absorbed = absorbed + exp(-0.3d0*band/wavelengths/(sun_height + 0.1d0))/wavelengths
        end do
      end if
      heating(i, j) = solar*sun_height*absorbed - stefan_boltzmann*temperature(i, j)**4
    end do
  end subroutine

  subroutine add_to_budget(j)
    integer, intent(in) :: j
    real(8) :: column
    integer :: i

    do i = 1, size(longitude)
      if (private_budget) then
        column = column_energy(temperature(i, j))
        !$omp critical (global_budget)
        energy = energy + column
        !$omp end critical (global_budget)
      else
        ! The second fault: only the addition needs the lock, but the whole column is under it.
        !$omp critical (global_budget)
        energy = energy + column_energy(temperature(i, j))
        !$omp end critical (global_budget)
      end if
    end do
  end subroutine

  pure real(8) function column_energy(surface)
    real(8), intent(in) :: surface
    integer :: level

    column_energy = 0
    do level = 1, levels
      column_energy = column_energy + surface*(real(level, 8)/levels)**0.286d0/levels
    end do
  end function

  ! Winds draw every column towards the planet's mean, so all ranks wait here for the slowest.
  subroutine transport()
    real(8) :: own(2), total(2)

    call MFM_TimerStart('transport')
    own = [sum(temperature), energy]
    call MPI_Allreduce(own, total, 2, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    mean_temperature = total(1)/(longitudes*latitudes)
    temperature = temperature + 0.02d0*heating + 0.3d0*(mean_temperature - temperature)
    call MFM_TimerStop('transport')
  end subroutine
end program
