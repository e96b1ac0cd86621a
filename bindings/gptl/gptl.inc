! GPTL's interface, for fixed-form and free-form code. The module gptl
! holds the same. See gptl.h for what each call does.

      integer, parameter :: GPTLsync_mpi = 0
      integer, parameter :: GPTLwall = 1
      integer, parameter :: GPTLcpu = 2
      integer, parameter :: GPTLabort_on_error = 3
      integer, parameter :: GPTLoverhead = 4
      integer, parameter :: GPTLdepthlimit = 5
      integer, parameter :: GPTLverbose = 6
      integer, parameter :: GPTLnarrowprint = 7
      integer, parameter :: GPTLpercent = 9
      integer, parameter :: GPTLpersec = 10
      integer, parameter :: GPTLmultiplex = 11
      integer, parameter :: GPTLdopr_preamble = 12
      integer, parameter :: GPTLdopr_threadsort = 13
      integer, parameter :: GPTLdopr_multparent = 14
      integer, parameter :: GPTLdopr_collision = 15
      integer, parameter :: GPTLprint_method = 16
      integer, parameter :: GPTLdopr_memusage = 27
      integer, parameter :: GPTLtablesize = 50
      integer, parameter :: GPTLmaxthreads = 51
      integer, parameter :: GPTLmem_growth = 53
      integer, parameter :: GPTLgettimeofday = 1
      integer, parameter :: GPTLnanotime = 2
      integer, parameter :: GPTLread_real_time = 3
      integer, parameter :: GPTLmpiwtime = 4
      integer, parameter :: GPTLclockgettime = 5
      integer, parameter :: GPTLpapitime = 6
      integer, parameter :: GPTLfirst_parent = 1
      integer, parameter :: GPTLlast_parent = 2
      integer, parameter :: GPTLmost_frequent = 3
      integer, parameter :: GPTLfull_tree = 4

      integer, external :: GPTLsetoption
      integer, external :: GPTLsetutr
      integer, external :: GPTLinitialize
      integer, external :: GPTLfinalize
      integer, external :: GPTLenable
      integer, external :: GPTLdisable
      integer, external :: GPTLstart
      integer, external :: GPTLstop
      integer, external :: GPTLinit_handle
      integer, external :: GPTLstart_handle
      integer, external :: GPTLstop_handle
      integer, external :: GPTLstartstop_val
      integer, external :: GPTLreset
      integer, external :: GPTLreset_timer
      integer, external :: GPTLstamp
      integer, external :: GPTLpr
      integer, external :: GPTLpr_file
      integer, external :: GPTLquery
      integer, external :: GPTLget_wallclock
      integer, external :: GPTLget_count
      integer, external :: GPTLget_nregions
      integer, external :: GPTLget_regionname
      integer, external :: GPTLget_threadwork
      integer, external :: GPTLget_memusage
      integer, external :: GPTLprint_memusage
      integer, external :: GPTLnum_errors
      integer, external :: GPTLevent_name_to_code
      integer, external :: GPTLpr_summary
      integer, external :: GPTLpr_summary_file
      integer, external :: GPTLbarrier
