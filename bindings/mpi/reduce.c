/*
 * Tallies go up a binomial tree to rank 0, in log2(ranks) steps. MPI_Reduce cannot do it, since
 * ranks have different paths. A rank that fails still sends, an empty message, so that none hangs.
 */
#include "tally.h"

#include <errno.h>
#include <limits.h>
#include <sojourn_mpi.h>
#include <string.h>

enum {
    ROOT = 0,
    TAG = 0
};

static void send_tally(const struct tally *tally, int to, MPI_Comm own)
{
    size_t size;
    char *bytes = tally_pack(tally, &size);
    MPI_Send(bytes, bytes && size <= INT_MAX ? (int)size : 0, MPI_BYTE, to, TAG, own);
    free(bytes);
}

static void receive_tally(struct tally *tally, int from, MPI_Comm own)
{
    MPI_Status status;
    int size = 0;
    if (MPI_Probe(from, TAG, own, &status) == MPI_SUCCESS)
        MPI_Get_count(&status, MPI_BYTE, &size);

    char *bytes = malloc((size_t)size + sizeof(size_t));
    if (MPI_Recv(bytes, bytes ? size : 0, MPI_BYTE, from, TAG, own, &status) == MPI_SUCCESS &&
        bytes)
        tally_add_packed(tally, bytes, size);
    else
        tally->profile.out_of_memory = true;
    free(bytes);
}

/* On rank 0, `text` is the table. */
static int reduce(struct tally *tally, MPI_Comm own, int rank, char **text)
{
    int ranks;
    MPI_Comm_size(own, &ranks);
    for (int64_t step = 1; step < ranks; step *= 2) {
        if (rank & step) {
            send_tally(tally, (int)(rank - step), own);
            break;
        }
        if (rank + step < ranks)
            receive_tally(tally, (int)(rank + step), own);
    }

    *text = rank == ROOT ? tally_format(tally, ranks) : NULL;
    return rank == ROOT && !*text ? -ENOMEM : 0;
}

static bool is_usable(MPI_Comm communicator)
{
    int started = false;
    int ended = false;
    int between_groups = false;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started || ended || communicator == MPI_COMM_NULL)
        return false;
    return MPI_Comm_test_inter(communicator, &between_groups) == MPI_SUCCESS && !between_groups;
}

static int deliver(char *text, FILE *stream, sj_line_callback *callback, void *context)
{
    if (stream)
        return fputs(text, stream) < 0 || fflush(stream) != 0 ? error_result(errno) : 0;
    while (callback && text && *text)
        callback(strsep(&text, "\n"), context);
    return callback ? 0 : -EINVAL;
}

static int print(MPI_Comm communicator, FILE *stream, sj_line_callback *callback, void *context)
{
    if (!is_usable(communicator))
        return -EINVAL;

    int saved_errno = errno;
    int rank;
    MPI_Comm_rank(communicator, &rank);

    /* Before the first collective call, whose wait would be added to the open timers. */
    struct tally tally = {0};
    tally_add_own(&tally, rank);

    /* A copy, so that no message of ours meets a receive of the program's. */
    MPI_Comm own;
    int result = MPI_Comm_dup(communicator, &own) == MPI_SUCCESS ? 0 : -EIO;
    if (result == 0) {
        char *text;
        MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
        result = reduce(&tally, own, rank, &text);
        if (text)
            result = deliver(text, stream, callback, context);
        free(text);
        if (MPI_Bcast(&result, 1, MPI_INT, ROOT, own) != MPI_SUCCESS)
            result = -EIO;
        MPI_Comm_free(&own);
    }

    tally_free(&tally);
    errno = saved_errno;
    return result;
}

int sj_mpi_print(MPI_Comm communicator, FILE *stream)
{
    return print(communicator, stream, NULL, NULL);
}

int sj_mpi_print_lines(MPI_Comm communicator, sj_line_callback *callback, void *context)
{
    return print(communicator, NULL, callback, context);
}
