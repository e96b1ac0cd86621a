/*
 * Each region's least, mean and greatest time over the ranks of a communicator, from inside the
 * program. Build with mpicc and `pkg-config --cflags --libs sojourn-mpi`.
 *
 * Both calls are collective, and rank 0 prints. Ranks may have different timers, or none. Every
 * rank gets the same result: 0, or a negative errno.
 */
#ifndef SOJOURN_MPI_H
#define SOJOURN_MPI_H

#include <mpi.h>
#include <sojourn.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `stream` and `callback` are used only on rank 0. */
SJ_API int sj_mpi_print(MPI_Comm communicator, FILE *stream);
SJ_API int sj_mpi_print_lines(MPI_Comm communicator, sj_line_callback *callback, void *context);

#ifdef __cplusplus
}
#endif

#endif
