program fortran_timers
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_null_char
  use mfm_timer
  implicit none
  character(len=16) :: scene

  interface
    subroutine c_start(name) bind(c, name='MFM_TimerStart')
      import :: c_char
      character(kind=c_char) :: name(*)
    end subroutine
    subroutine c_print(name, log) bind(c, name='MFM_TimerPrint')
      import :: c_char, c_int
      character(kind=c_char) :: name(*)
      integer(c_int), value :: log
    end subroutine
    subroutine quote(line)
      character(len=*), intent(in) :: line
    end subroutine
  end interface
  external :: fixed

  call get_command_argument(1, scene)
  select case (scene)
  case ('names'); call names()
  case ('options'); call options()
  case ('logs'); call logs()
  case ('threads'); call threads()
  case ('mistakes'); call mistakes()
  case ('native'); call native()
  case ('fixed'); call fixed(MFM_LOG_STDOUT)
  end select

contains

  subroutine pair(name)
    character(len=*), intent(in) :: name
    call MFM_TimerStart(name)
    call MFM_TimerStop(name)
  end subroutine

  subroutine names()
    character(len=300) :: padded
    integer :: length

    padded = 'dyn'
    do length = 3, 300
      call pair(padded(:length))
    end do
    call pair('dyn'//c_null_char)
    call c_start('dyn'//c_null_char)
    call MFM_TimerStop('dynamics'(:3))
    ! Names that differ in one place only, each where the other is expected.
    do length = 1, 20
      padded = repeat('x', 20)
      call pair(padded)
      padded(length:length) = 'y'
      call pair(padded)
      call pair(repeat('z', length)//'   ')
    end do
    padded = MFM_ALL_TIMERS
    call MFM_TimerPrint(padded, MFM_LOG_STDOUT)
  end subroutine

  subroutine options()
    call MFM_TimerInit('MFM_ALL_TIMERS', MFM_USRSYS, 1, 0)
    call MFM_TimerInit('all  ', MFM_STUB_TIMERS, 0, MFM_USRSYS, 1, MFM_WALL, 1, MFM_LD1CACHE_MISS, 1, &
                       MFM_LD2CACHE_MISS, 1, MFM_CYCLES, 1, MFM_ELAPSED, 1, MFM_FP_INSTR, 1, &
                       MFM_LOADSTORE_INSTR, 1, MFM_INSTR, 1, MFM_STALL, 1, 0)
    call MFM_TimerInit('stubbed', MFM_STUB_TIMERS, 1)
    call pair('all')
    call pair('usual')
    call pair('stubbed')
    call pair('zeroed')
    call MFM_TimerReset('zeroed ')
    call MFM_TimerPrint(MFM_ALL_TIMERS, MFM_LOG_STDOUT)
  end subroutine

  subroutine logs()
    integer :: unit

    call pair('dyn')
    print '(a)', 'one'
    call MFM_TimerPrint('dyn', MFM_LOG_STDOUT)
    print '(a)', 'two'
    call c_print('dyn'//c_null_char, 1)
    print '(a)', 'three'
    call MFM_TimerPrint('dyn', MFM_LogCallback(quote))
    call MFM_TimerPrint('dyn', MFM_LogFile('file.%r.log   '))
    open (newunit=unit, file='unit.log')
    write (unit, '(a)') 'before'
    call MFM_TimerPrint('dyn', MFM_LogUnit(unit))
    write (unit, '(a)') 'after'
    close (unit)
    call MFM_TimerPrint('dyn', MFM_LogUnit(42))
    open (6, file='redirected.log')
    call MFM_TimerPrint('dyn', MFM_LOG_STDOUT)
  end subroutine

  subroutine threads()
    real(8) :: before, after

    call MFM_TimerInit('work', MFM_USRSYS, 1)
    call MFM_TimerStamp(before)
    call MFM_TimerStart('step')
    !$omp parallel num_threads(3)
    call pair('work')
    call pair('work')
    !$omp end parallel
    call MFM_TimerStop('step')
    call MFM_TimerStamp(after)
    call MFM_TimerPrint(MFM_ALL_TIMERS, MFM_LOG_STDOUT)
    print '(a, 2f20.9)', 'stamps', before, after
  end subroutine

  subroutine mistakes()
    call MFM_TimerInit('dyn', 77, 1, MFM_WALL, 2, MFM_USRSYS)
    call MFM_TimerInit('dyn', 0, 1)  ! As a misspelt option is, where types are implicit.
    call MFM_TimerStart('')
    call MFM_TimerStart('    ')
    call MFM_TimerStart('dyn')
    call pair('dyn ')
    call MFM_TimerPrint('dyn', MFM_LOG_STDOUT)
  end subroutine

  subroutine native()
    use sojourn
    integer(sj_timer) :: inner
    type(sj_stats) :: stats
    integer(8) :: began
    integer :: i

    inner = sj_timer_get('inner   ')
    call sj_start('inner')
    call sj_stop('inner ')
    call sj_reset('inner  ')
    began = sj_now_ns()
    call sj_start('outer ')
    do i = 1, 5
      call sj_enter(inner)
      call sj_leave(inner)
    end do
    call sj_stop('outer')
    if (sj_query('inner', SJ_ALL_THREADS, stats) /= 0) error stop 1
    if (stats%calls /= 5 .or. stats%slowest_start_ns < began - 100000) error stop 2
    if (sj_query('nothing', SJ_THIS_THREAD, stats) >= 0) error stop 3
    print '(a)', 'before'
    call sj_print()
    print '(a)', 'after'
  end subroutine
end program

subroutine quote(line)
  implicit none
  character(len=*), intent(in) :: line
  print '(3a)', '<', line, '>'
end subroutine
