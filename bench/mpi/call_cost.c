/* Prints the nanoseconds that the cheapest MPI call with a size takes, in its best batch. */
#include <mpi.h>
#include <stdio.h>

enum {
    BATCHES = 200,
    CALLS = 2000
};

int main(void)
{
    double best = 1;
    double value = 0;
    MPI_Init(NULL, NULL);
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int call = 0; call < CALLS; call++)
            MPI_Send(&value, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        double each = (MPI_Wtime() - start) / CALLS;
        best = each < best ? each : best;
    }
    MPI_Finalize();
    printf("%.1f\n", best * 1e9);
    return 0;
}
