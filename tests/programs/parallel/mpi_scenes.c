/* Jobs of two ranks. Each rank prints "rank R NS": the time that it measured inside MPI. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    STEPS = 8,
    WORK_MS = 15,
    DOUBLES = 1000,
};

static long long in_mpi_ns;
static int rank;
static double data[2][2 * DOUBLES];

static long long read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#define TIMED(call) \
    (in_mpi_ns -= read_ns(CLOCK_MONOTONIC), (call), in_mpi_ns += read_ns(CLOCK_MONOTONIC))

/* By the CPU's clock, so that a busy machine leaves the imbalance as it is. */
#define WORK(ms)                                                               \
    for (long long end_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) + (ms)*1000000LL; \
         read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)                           \
        for (volatile int i = 0; i < 20000; i++)

static __attribute__((noinline)) void common_work(void)
{
    WORK(WORK_MS / 3);
}

static __attribute__((noinline)) void extra_work(void)
{
    WORK(4 * WORK_MS);
}

static __attribute__((noinline)) void late(void)
{
    for (int step = 0; step < STEPS; step++) {
        common_work();
        if (rank == 1)
            extra_work();
        TIMED(MPI_Allreduce(data[0], data[1], DOUBLES, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
    }
}

/* Arguments that a call ignores are null, as they may be. */
static __attribute__((noinline)) void sizes(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(data[1], 30, MPI_INT, !rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(data[0], 30, MPI_INT, !rank, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    MPI_Allgather(MPI_IN_PLACE, 7, MPI_DATATYPE_NULL, data[0], 5, MPI_DOUBLE, MPI_COMM_WORLD);
    const int counts[] = {3, 3};
    const int offsets[] = {0, 3};
    MPI_Alltoallv(data[0], counts, offsets, MPI_DOUBLE, data[1], counts, offsets, MPI_DOUBLE,
                  MPI_COMM_WORLD);

    MPI_Comm between;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, !rank, 1, &between);
    if (rank == 0)
        MPI_Gather(NULL, 9, MPI_DATATYPE_NULL, data[1], 2, MPI_INT, MPI_ROOT, between);
    else
        MPI_Gather(data[0], 2, MPI_INT, NULL, 0, MPI_DATATYPE_NULL, 0, between);

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (MPI_Send(data[0], 1, MPI_DATATYPE_NULL, !rank, 0, MPI_COMM_WORLD) == MPI_SUCCESS)
        abort();
}

/* Rank 0 waits in a barrier, and rank 1 never comes. */
static __attribute__((noinline)) void fail(const char *how)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    usleep(200000);
    if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 3);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "late";
    TIMED(MPI_Init(NULL, NULL));
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    if (strcmp(scene, "late") == 0)
        late();
    else if (strcmp(scene, "sizes") == 0)
        sizes();
    else
        fail(scene);

    TIMED(MPI_Finalize());
    printf("rank %d %lld\n", rank, in_mpi_ns);
    return 0;
}
