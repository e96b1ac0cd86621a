! Lines go through Fortran's own buffers, so they keep their order with the program's writes.
function sjp_fortran_write(unit, line, length) bind(c) result(status)
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_size_t
  implicit none
  integer(c_int), value :: unit
  integer(c_size_t), value :: length
  character(kind=c_char), intent(in) :: line(length)
  integer(c_int) :: status
  logical :: opened

  ! A write to a unit that is not open would create a file fort.N.
  inquire (unit=unit, opened=opened, iostat=status)
  if (status /= 0) return
  status = 1
  if (.not. opened) return
  write (unit, '(*(a))', iostat=status) line
  if (status == 0) flush (unit, iostat=status)
end function
