! Without an interface, only the arguments that are given are passed.
      PROGRAM BARE
      IMPLICIT NONE
      CHARACTER*8 NAMES(4)
      INTEGER I
      DATA NAMES /'none', 'off', 'cpu', 'long'/
      CALL MFM_TIMERINIT('none')
      CALL MFM_TIMERINIT('off', 101, 1)
      CALL MFM_TIMERINIT(NAMES(3), 103, 1, 101, 0, 103, 0, 102, 1, 0)
      CALL MFM_TIMERINIT('long', 101, 1, 101, 1, 101, 1, 101, 1, 101, 1,
     &  101, 1, 101, 1, 101, 1, 101, 1, 101, 1, 101, 1, 101, 1, 101, 0)
      CALL MFM_TIMERINIT('', 101, 1)
      DO I = 1, 4
        CALL MFM_TIMERSTART(NAMES(I))
        CALL MFM_TIMERSTOP(NAMES(I))
      END DO
      CALL MFM_TIMERPRINT('MFM_ALL_TIMERS', 1)
      END
