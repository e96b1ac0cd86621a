! Sojourn's region timers, as in <sojourn.h>. Blanks at the end of a name do not count.
module sojourn
  use, intrinsic :: iso_c_binding, only: c_int, c_int32_t, c_int64_t, c_size_t
  implicit none
  private :: c_int, c_int32_t, c_int64_t, c_size_t

  ! The kind of a handle, which is valid in every thread; 0 is none.
  integer, parameter :: sj_timer = c_int32_t

  integer(c_int), parameter :: SJ_THIS_THREAD = 0, SJ_ALL_THREADS = 1
  integer(c_int64_t), parameter :: SJ_NOT_MEASURED = -1

  type, bind(c) :: sj_stats
    integer(c_size_t) :: size
    integer(c_int64_t) :: calls, open
    integer(c_int64_t) :: wall_ns, run_ns, spin_ns, lock_ns, gc_ns, ready_ns, sleep_ns, self_ns
    integer(c_int64_t) :: min_ns, mean_ns, max_ns, p50_ns, p90_ns, p99_ns
    integer(c_int64_t) :: slowest_call, slowest_start_ns
  end type

  interface
    function sj_timer_get(name) result(timer)
      import :: sj_timer
      character(len=*), intent(in) :: name
      integer(sj_timer) :: timer
    end function

    subroutine sj_enter(timer) bind(c)
      import :: sj_timer
      integer(sj_timer), value :: timer
    end subroutine

    subroutine sj_leave(timer) bind(c)
      import :: sj_timer
      integer(sj_timer), value :: timer
    end subroutine

    subroutine sj_start(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine sj_stop(name)
      character(len=*), intent(in) :: name
    end subroutine

    ! Gives 0, or a negative errno if there is no such timer.
    function sj_query(name, threads, stats) result(status)
      import :: c_int, sj_stats
      character(len=*), intent(in) :: name
      integer(c_int), intent(in) :: threads
      type(sj_stats), intent(out) :: stats
      integer(c_int) :: status
    end function

    subroutine sj_reset(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine sj_reset_all() bind(c)
    end subroutine

    ! Prints the report so far, by default to the standard output unit.
    subroutine sj_print(unit)
      import :: c_int
      integer(c_int), intent(in), optional :: unit
    end subroutine

    function sj_now_ns() bind(c) result(ns)
      import :: c_int64_t
      integer(c_int64_t) :: ns
    end function
  end interface
end module
