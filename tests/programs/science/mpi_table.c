/* Rank 1 has no timers, and the others different ones. Each prints the time that it measured. */
#include <errno.h>
#include <sojourn_mpi.h>
#include <stdlib.h>
#include <time.h>

static void check(int condition)
{
    if (!condition)
        abort();
}

static void quote_line(const char *line, void *context)
{
    (void)context;
    printf("> %s\n", line);
}

static void work(int rank)
{
    char own[32];
    snprintf(own, sizeof(own), "only-%d", rank);
    sj_start(own);
    sj_stop(own);
    sj_start("step");
    sj_start("work");
    nanosleep(&(struct timespec){.tv_nsec = (rank == 3 ? 60 : 5 + rank) * 1000000L}, NULL);
    sj_stop("work");
    sj_stop("step");
    struct sj_stats stats = {sizeof(stats)};
    sj_query("work", SJ_ALL_THREADS, &stats);
    fprintf(stderr, "truth %d %lld\n", rank, (long long)stats.wall_ns);
}

int main(int argc, char **argv)
{
    int rank;
    check(sj_mpi_print(MPI_COMM_WORLD, stdout) == -EINVAL);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    check(sj_mpi_print(MPI_COMM_NULL, stdout) == -EINVAL);
    check(sj_mpi_print(MPI_COMM_WORLD, NULL) == -EINVAL);
    check(sj_mpi_print_lines(MPI_COMM_WORLD, quote_line, NULL) == 0);
    if (rank != 1)
        work(rank);

    /* A receive that takes anything must take nothing of the library's. */
    MPI_Request request;
    int message;
    int arrived;
    MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    check(sj_mpi_print(MPI_COMM_WORLD, rank == 0 ? stdout : NULL) == 0);
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
    check(!arrived);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Finalize();
    check(sj_mpi_print(MPI_COMM_WORLD, stdout) == -EINVAL);
    return 0;
}
