      SUBROUTINE FIXED(LOG)
      IMPLICIT NONE
      INCLUDE 'mfm_timer.inc'
      TYPE(MFM_LOGHANDLE) LOG
      CALL MFM_TIMERINIT('old', MFM_USRSYS, 1,
     &                   MFM_WALL, 0)
      CALL MFM_TIMERSTART('old')
      CALL MFM_TIMERSTOP('old')
      CALL MFM_TIMERPRINT('old', LOG)
      END
