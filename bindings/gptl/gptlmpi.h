/* GPTL's collective calls. Every rank of the communicator must make them. */
#ifndef GPTLMPI_H
#define GPTLMPI_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rank 0 writes a row for each timer: to timing.summary, or to a path. */
int GPTLpr_summary(MPI_Comm communicator);
int GPTLpr_summary_file(MPI_Comm communicator, const char *path);

/* MPI_Barrier, inside the timer of that name. */
int GPTLbarrier(MPI_Comm communicator, const char *name);

#ifdef __cplusplus
}
#endif

#endif
