! Prints the nanoseconds of a start and stop, and of two clock_gettime calls, for short rounds of
! each in turn. The argument chooses the kind of pair.
program pairs
  use, intrinsic :: iso_c_binding, only: c_int, c_long
  use mfm_timer
  use sojourn
  implicit none

  interface
    subroutine clock_gettime(clock, time) bind(c)
      import :: c_int, c_long
      integer(c_int), value :: clock
      integer(c_long), intent(out) :: time(2)
    end subroutine
  end interface

  integer, parameter :: clock_monotonic = 1, rounds = 41, calls = 200000, numbered = 1000
  character(len=64) :: names(numbered)
  character(len=16) :: kind
  integer(c_long) :: time(2)
  integer(8) :: began, middle
  integer :: round, i

  call get_command_argument(1, kind)
  do i = 1, numbered
    write (names(i), '(a, i0)') 'radiation_band_', i
  end do
  if (kind == 'stubbed') call MFM_TimerInit(MFM_ALL_TIMERS, MFM_STUB_TIMERS, 1)
  if (kind == 'one-stubbed') call MFM_TimerInit('dynamics', MFM_STUB_TIMERS, 1)
  ! No other timer should pay for this one's option.
  call MFM_TimerInit('costly', MFM_USRSYS, 1)
  call MFM_TimerStart('costly')
  call MFM_TimerStop('costly')
  call MFM_TimerStart('model')
  call MFM_TimerStart('step')

  do round = 1, rounds
    began = sj_now_ns()
    call run_pairs()
    middle = sj_now_ns()
    do i = 1, calls
      call clock_gettime(clock_monotonic, time)
      call clock_gettime(clock_monotonic, time)
    end do
    print *, real(middle - began)/calls, real(sj_now_ns() - middle)/calls
  end do

contains

  subroutine run_pairs()
    integer(sj_timer) :: handle
    integer :: i, used

    select case (kind)
    case ('padded', 'numbered')
      used = 0
      do i = 1, calls
        used = merge(used + 1, 1, kind(1:1) == 'n' .and. used < numbered)
        call MFM_TimerStart(names(used))
        call MFM_TimerStop(names(used))
      end do
    case ('handle')
      handle = sj_timer_get('dynamics')
      do i = 1, calls
        call sj_enter(handle)
        call sj_leave(handle)
      end do
    case default
      do i = 1, calls
        call MFM_TimerStart('dynamics')
        call MFM_TimerStop('dynamics')
      end do
    end select
  end subroutine
end program
