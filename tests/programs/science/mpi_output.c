/* The last rank alone writes, and the others wait for it in a region that they entered first. */
#include "support/scenario.h"

#include <sojourn.h>

#include <mpi.h>

int main(void)
{
    int rank;
    int ranks;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int step = 0; step <= 5; step++) {
        sj_start("halo");
        MPI_Barrier(MPI_COMM_WORLD);
        sj_stop("halo");
        if (rank == ranks - 1 && step < 5) {
            SJ_SCOPE("history");
            sleep_us(200000);
        }
    }
    MPI_Finalize();
    return 0;
}
