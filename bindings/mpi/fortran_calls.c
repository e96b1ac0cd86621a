#include "fortran/calls.h"

#include <sojourn_mpi.h>

EXPORTED void sj_mpi_print_(const MPI_Fint *communicator, int *unit, int *status)
{
    int started = false;
    int ended = false;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    /* Some MPIs abort on a conversion outside their life. */
    MPI_Comm converted = started && !ended ? MPI_Comm_f2c(*communicator) : MPI_COMM_NULL;
    int result = sj_mpi_print_lines(converted, sjp_fortran_write_line, unit);
    if (status)
        *status = result;
}
