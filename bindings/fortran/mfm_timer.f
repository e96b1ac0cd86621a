! In fixed form, so that the module and the include file are one text.
      module mfm_timer
      implicit none
      include 'mfm_timer.inc'
      end module
