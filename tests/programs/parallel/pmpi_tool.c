/* Somebody else's profiler. */
#include <mpi.h>
#include <stdio.h>

static int gathers;

int MPI_Allgather(const void *from, int count, MPI_Datatype type, void *to, int to_count,
                  MPI_Datatype to_type, MPI_Comm comm)
{
    gathers++;
    return PMPI_Allgather(from, count, type, to, to_count, to_type, comm);
}

int MPI_Finalize(void)
{
    printf("the tool saw %d\n", gathers);
    return PMPI_Finalize();
}
