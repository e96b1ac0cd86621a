/* Upstream's summary. Rank r gives `work` r + 1 seconds, and only the last has many timers. */
#include <gptl.h>
#include <gptlmpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int result = GPTLinitialize();
    result |= GPTLstartstop_val("work", rank + 1);
    for (int i = 0; rank == size - 1 && i < 150; i++) {
        char name[16];
        snprintf(name, sizeof(name), "last%d", i);
        result |= GPTLstart(name);
        result |= GPTLstop(name);
    }
    result |= GPTLbarrier(MPI_COMM_WORLD, "sync");
    result |= GPTLpr_summary(MPI_COMM_WORLD);
    MPI_Finalize();
    return result != 0;
}
