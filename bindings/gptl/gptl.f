! In fixed form, so that the module and the include file are one text.
      module gptl
      implicit none
      include 'gptl.inc'
      end module
