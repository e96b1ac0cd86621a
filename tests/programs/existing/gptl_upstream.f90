! Upstream's Fortran interface. It stops with the number of the first check that fails.
program upstream
  use gptl
  implicit none
  character(len=12) :: name
  integer :: handles(2), count, on, i
  integer(8) :: counters(1)
  real(8) :: wall, user, system, before
  real :: resident(2)

  if (GPTLsetoption(GPTLtablesize, 1023) /= 0) stop 1
  if (GPTLsetutr(GPTLnanotime) /= 0) stop 2
  if (GPTLinitialize() /= 0) stop 3
  if (GPTLstamp(before, user, system) /= 0) stop 4

  name = 'solve'
  handles = [0, 77]
  if (GPTLinit_handle(name, handles(1)) /= 0) stop 5
  do i = 1, 3
    if (GPTLstart_handle(name, handles(1)) /= 0) stop 6
    if (GPTLstop_handle('solve', handles(1)) /= 0) stop 7
  end do
  if (handles(1) == 0 .or. handles(2) /= 77) stop 8

  if (GPTLstart(name) /= 0) stop 9
  if (GPTLquery(name, 0, count, on, wall, user, system, counters, 0) /= 0) stop 10
  if (count /= 3 .or. on /= 1) stop 11
  if (GPTLstop(name) /= 0) stop 12

  if (GPTLstartstop_val('given', 2.5d0) /= 0) stop 13
  if (GPTLget_wallclock('given', -1, wall) /= 0) stop 14
  if (abs(wall - 2.5d0) > 1d-9) stop 15
  if (GPTLget_threadwork('given', wall, user) /= 0) stop 16
  if (abs(wall - 2.5d0) + user > 1d-9) stop 17
  if (GPTLget_nregions(0, count) /= 0) stop 18
  if (GPTLget_regionname(0, 1, name) /= 0) stop 19
  if (count /= 2 .or. name /= 'given') stop 20

  resident = -1
  if (GPTLget_memusage(resident(1)) /= 0) stop 21
  if (resident(1) < 0.1 .or. resident(2) > 0) stop 22
  if (GPTLstamp(wall, user, system) /= 0) stop 23
  if (wall <= before) stop 24

  if (GPTLpr(7) /= 0) stop 25
  if (GPTLpr_summary(0) /= 0) stop 26
  if (GPTLfinalize() /= 0) stop 27
end program
