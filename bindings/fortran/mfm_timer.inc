! Named timers for scientific models, for fixed-form code of any line
! length. Free-form code says "use mfm_timer", which holds the same.
! Link with `pkg-config --libs sojourn-fortran`.

      character(len=*), parameter :: MFM_ALL_TIMERS = 'MFM_ALL_TIMERS'

      integer(4), parameter :: MFM_STUB_TIMERS = 101
      integer(4), parameter :: MFM_USRSYS = 102
      integer(4), parameter :: MFM_WALL = 103
      integer(4), parameter :: MFM_LD1CACHE_MISS = 104
      integer(4), parameter :: MFM_LD2CACHE_MISS = 105
      integer(4), parameter :: MFM_CYCLES = 106
      integer(4), parameter :: MFM_ELAPSED = 107
      integer(4), parameter :: MFM_FP_INSTR = 108
      integer(4), parameter :: MFM_LOADSTORE_INSTR = 109
      integer(4), parameter :: MFM_INSTR = 110
      integer(4), parameter :: MFM_STALL = 111

! A sequence type is the same type in every routine that includes it.
      type MFM_LogHandle
        sequence
        integer(4) :: handle
      end type

      type(MFM_LogHandle), parameter ::
     &  MFM_LOG_STDOUT = MFM_LogHandle(1),
     &  MFM_LOG_STDERR = MFM_LogHandle(2)

      interface

        subroutine MFM_TimerInit(name,
     &      option1, value1, option2, value2, option3, value3,
     &      option4, value4, option5, value5, option6, value6,
     &      option7, value7, option8, value8, option9, value9,
     &      option10, value10, option11, value11, option12, value12)
          character(len=*), intent(in) :: name
          integer(4), intent(in), optional ::
     &      option1, value1, option2, value2, option3, value3,
     &      option4, value4, option5, value5, option6, value6,
     &      option7, value7, option8, value8, option9, value9,
     &      option10, value10, option11, value11, option12, value12
        end subroutine

        subroutine MFM_TimerStart(name)
          character(len=*), intent(in) :: name
        end subroutine

        subroutine MFM_TimerStop(name)
          character(len=*), intent(in) :: name
        end subroutine

        subroutine MFM_TimerReset(name)
          character(len=*), intent(in) :: name
        end subroutine

        subroutine MFM_TimerStamp(stamp)
          real(8), intent(out) :: stamp
        end subroutine

        subroutine MFM_TimerPrint(name, log)
          import :: MFM_LogHandle
          character(len=*), intent(in) :: name
          type(MFM_LogHandle), intent(in) :: log
        end subroutine

! Appends to a file. In the path, %r is the MPI rank and %p the pid.
        function MFM_LogFile(path) result(log)
          import :: MFM_LogHandle
          character(len=*), intent(in) :: path
          type(MFM_LogHandle) :: log
        end function

        function MFM_LogUnit(unit) result(log)
          import :: MFM_LogHandle
          integer(4), intent(in) :: unit
          type(MFM_LogHandle) :: log
        end function

        function MFM_LogCallback(callback) result(log)
          import :: MFM_LogHandle
          interface
            subroutine callback(line)
              character(len=*), intent(in) :: line
            end subroutine
          end interface
          type(MFM_LogHandle) :: log
        end function

      end interface
