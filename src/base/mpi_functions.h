/*
 * The MPI functions that are timed: all that can wait or move data. Columns:
 *
 *   kind      How its time divides into waiting and transfer.
 *   count     The argument with its count, from 0, which the datatype follows. 0 if it has none.
 *   in_place  The count that applies if the buffer before `count` is MPI_IN_PLACE.
 *   other     In a collective, its root. In a poll, the result that says whether it found anything.
 */
#pragma once

#include "base/macros.h"

enum mpi_kind {
    MPI_KIND_MESSAGE,    /* Blocks on one other rank. */
    MPI_KIND_POST,       /* Starts a request. */
    MPI_KIND_WAIT,       /* Completes requests. */
    MPI_KIND_POLL,       /* Does so if they are ready. */
    MPI_KIND_COLLECTIVE, /* Blocks on a group. */
    MPI_KIND_LOCAL,      /* Needs no other rank to take part. */
    MPI_KIND_FILE,
};

/* With its nonblocking form and that for large counts, whose bytes are not counted. */
#define MPI_FAMILY(X, name, started, kind, ...) \
    X(name, kind, __VA_ARGS__) X(started, POST, __VA_ARGS__) X(name##_c, kind, 0, 0, 0)

#define MPI_FILE_ACCESS(X, verb)                 \
    X(File_##verb, FILE, 2, 0, 0)                \
    X(File_##verb##_all, FILE, 2, 0, 0)          \
    X(File_##verb##_shared, FILE, 2, 0, 0)       \
    X(File_##verb##_ordered, FILE, 2, 0, 0)      \
    X(File_##verb##_at, FILE, 3, 0, 0)           \
    X(File_##verb##_at_all, FILE, 3, 0, 0)       \
    X(File_##verb##_all_begin, FILE, 2, 0, 0)    \
    X(File_##verb##_all_end, FILE, 0, 0, 0)      \
    X(File_##verb##_at_all_begin, FILE, 3, 0, 0) \
    X(File_##verb##_at_all_end, FILE, 0, 0, 0)   \
    X(File_i##verb, FILE, 2, 0, 0)               \
    X(File_i##verb##_all, FILE, 2, 0, 0)         \
    X(File_i##verb##_at, FILE, 3, 0, 0)          \
    X(File_i##verb##_at_all, FILE, 3, 0, 0)

/* clang-format off */
#define MPI_FUNCTIONS(X)                                                                  \
    X(Init, COLLECTIVE, 0, 0, 0)                                                          \
    X(Init_thread, COLLECTIVE, 0, 0, 0)                                                   \
    X(Finalize, COLLECTIVE, 0, 0, 0)                                                      \
    X(Abort, LOCAL, 0, 0, 0)                                                              \
    MPI_FAMILY(X, Send, Isend, MESSAGE, 1, 0, 0)                                          \
    MPI_FAMILY(X, Ssend, Issend, MESSAGE, 1, 0, 0)                                        \
    MPI_FAMILY(X, Rsend, Irsend, MESSAGE, 1, 0, 0)                                        \
    MPI_FAMILY(X, Bsend, Ibsend, LOCAL, 1, 0, 0)                                          \
    MPI_FAMILY(X, Recv, Irecv, MESSAGE, 1, 0, 0)                                          \
    MPI_FAMILY(X, Mrecv, Imrecv, MESSAGE, 1, 0, 0)                                        \
    MPI_FAMILY(X, Sendrecv, Isendrecv, MESSAGE, 1, 0, 0)                                  \
    MPI_FAMILY(X, Sendrecv_replace, Isendrecv_replace, MESSAGE, 1, 0, 0)                  \
    X(Probe, MESSAGE, 0, 0, 0)                                                            \
    X(Mprobe, MESSAGE, 0, 0, 0)                                                           \
    X(Start, POST, 0, 0, 0)                                                               \
    X(Startall, POST, 0, 0, 0)                                                            \
    X(Wait, WAIT, 0, 0, 0)                                                                \
    X(Waitall, WAIT, 0, 0, 0)                                                             \
    X(Waitany, WAIT, 0, 0, 0)                                                             \
    X(Waitsome, WAIT, 0, 0, 0)                                                            \
    X(Test, POLL, 0, 0, 1)                                                                \
    X(Testall, POLL, 0, 0, 2)                                                             \
    X(Testany, POLL, 0, 0, 3)                                                             \
    X(Testsome, POLL, 0, 0, 2)                                                            \
    X(Iprobe, POLL, 0, 0, 3)                                                              \
    X(Improbe, POLL, 0, 0, 3)                                                             \
    X(Request_get_status, POLL, 0, 0, 1)                                                  \
    X(Barrier, COLLECTIVE, 0, 0, 0)                                                       \
    X(Ibarrier, POST, 0, 0, 0)                                                            \
    MPI_FAMILY(X, Bcast, Ibcast, COLLECTIVE, 1, 0, 3)                                     \
    MPI_FAMILY(X, Reduce, Ireduce, COLLECTIVE, 2, 0, 5)                                   \
    MPI_FAMILY(X, Allreduce, Iallreduce, COLLECTIVE, 2, 0, 0)                             \
    MPI_FAMILY(X, Scan, Iscan, COLLECTIVE, 2, 0, 0)                                       \
    MPI_FAMILY(X, Exscan, Iexscan, COLLECTIVE, 2, 0, 0)                                   \
    MPI_FAMILY(X, Reduce_scatter, Ireduce_scatter, COLLECTIVE, 0, 0, 0)                   \
    MPI_FAMILY(X, Reduce_scatter_block, Ireduce_scatter_block, COLLECTIVE, 2, 0, 0)       \
    MPI_FAMILY(X, Gather, Igather, COLLECTIVE, 1, 4, 6)                                   \
    MPI_FAMILY(X, Gatherv, Igatherv, COLLECTIVE, 1, 0, 7)                                 \
    MPI_FAMILY(X, Scatter, Iscatter, COLLECTIVE, 4, 1, 6)                                 \
    MPI_FAMILY(X, Scatterv, Iscatterv, COLLECTIVE, 5, 0, 7)                               \
    MPI_FAMILY(X, Allgather, Iallgather, COLLECTIVE, 1, 4, 0)                             \
    MPI_FAMILY(X, Allgatherv, Iallgatherv, COLLECTIVE, 1, 0, 0)                           \
    MPI_FAMILY(X, Alltoall, Ialltoall, COLLECTIVE, 1, 4, 0)                               \
    MPI_FAMILY(X, Alltoallv, Ialltoallv, COLLECTIVE, 0, 0, 0)                             \
    MPI_FAMILY(X, Alltoallw, Ialltoallw, COLLECTIVE, 0, 0, 0)                             \
    MPI_FAMILY(X, Neighbor_allgather, Ineighbor_allgather, COLLECTIVE, 1, 0, 0)           \
    MPI_FAMILY(X, Neighbor_allgatherv, Ineighbor_allgatherv, COLLECTIVE, 1, 0, 0)         \
    MPI_FAMILY(X, Neighbor_alltoall, Ineighbor_alltoall, COLLECTIVE, 1, 0, 0)             \
    MPI_FAMILY(X, Neighbor_alltoallv, Ineighbor_alltoallv, COLLECTIVE, 0, 0, 0)           \
    MPI_FAMILY(X, Neighbor_alltoallw, Ineighbor_alltoallw, COLLECTIVE, 0, 0, 0)           \
    X(Comm_dup, COLLECTIVE, 0, 0, 0)                                                      \
    X(Comm_dup_with_info, COLLECTIVE, 0, 0, 0)                                            \
    X(Comm_create, COLLECTIVE, 0, 0, 0)                                                   \
    X(Comm_create_group, COLLECTIVE, 0, 0, 0)                                             \
    X(Comm_split, COLLECTIVE, 0, 0, 0)                                                    \
    X(Comm_split_type, COLLECTIVE, 0, 0, 0)                                               \
    X(Comm_free, COLLECTIVE, 0, 0, 0)                                                     \
    X(Comm_spawn, COLLECTIVE, 0, 0, 0)                                                    \
    X(Comm_spawn_multiple, COLLECTIVE, 0, 0, 0)                                           \
    X(Comm_accept, COLLECTIVE, 0, 0, 0)                                                   \
    X(Comm_connect, COLLECTIVE, 0, 0, 0)                                                  \
    X(Comm_disconnect, COLLECTIVE, 0, 0, 0)                                               \
    X(Intercomm_create, COLLECTIVE, 0, 0, 0)                                              \
    X(Intercomm_merge, COLLECTIVE, 0, 0, 0)                                               \
    X(Cart_create, COLLECTIVE, 0, 0, 0)                                                   \
    X(Cart_sub, COLLECTIVE, 0, 0, 0)                                                      \
    X(Graph_create, COLLECTIVE, 0, 0, 0)                                                  \
    X(Dist_graph_create, COLLECTIVE, 0, 0, 0)                                             \
    X(Dist_graph_create_adjacent, COLLECTIVE, 0, 0, 0)                                    \
    X(Put, LOCAL, 1, 0, 0)                                                                \
    X(Get, LOCAL, 1, 0, 0)                                                                \
    X(Accumulate, LOCAL, 1, 0, 0)                                                         \
    X(Rput, POST, 1, 0, 0)                                                                \
    X(Rget, POST, 1, 0, 0)                                                                \
    X(Raccumulate, POST, 1, 0, 0)                                                         \
    X(Get_accumulate, LOCAL, 4, 0, 0)                                                     \
    X(Rget_accumulate, POST, 4, 0, 0)                                                     \
    X(Fetch_and_op, LOCAL, 0, 0, 0)                                                       \
    X(Compare_and_swap, LOCAL, 0, 0, 0)                                                   \
    X(Win_create, COLLECTIVE, 0, 0, 0)                                                    \
    X(Win_create_dynamic, COLLECTIVE, 0, 0, 0)                                            \
    X(Win_allocate, COLLECTIVE, 0, 0, 0)                                                  \
    X(Win_allocate_shared, COLLECTIVE, 0, 0, 0)                                           \
    X(Win_free, COLLECTIVE, 0, 0, 0)                                                      \
    X(Win_fence, COLLECTIVE, 0, 0, 0)                                                     \
    X(Win_start, COLLECTIVE, 0, 0, 0)                                                     \
    X(Win_complete, COLLECTIVE, 0, 0, 0)                                                  \
    X(Win_wait, COLLECTIVE, 0, 0, 0)                                                      \
    X(Win_lock, LOCAL, 0, 0, 0)                                                           \
    X(Win_lock_all, LOCAL, 0, 0, 0)                                                       \
    X(Win_unlock, LOCAL, 0, 0, 0)                                                         \
    X(Win_unlock_all, LOCAL, 0, 0, 0)                                                     \
    X(Win_flush, LOCAL, 0, 0, 0)                                                          \
    X(Win_flush_all, LOCAL, 0, 0, 0)                                                      \
    X(Win_flush_local, LOCAL, 0, 0, 0)                                                    \
    X(Win_flush_local_all, LOCAL, 0, 0, 0)                                                \
    X(Buffer_detach, LOCAL, 0, 0, 0)                                                      \
    X(File_open, FILE, 0, 0, 0)                                                           \
    X(File_close, FILE, 0, 0, 0)                                                          \
    X(File_delete, FILE, 0, 0, 0)                                                         \
    X(File_sync, FILE, 0, 0, 0)                                                           \
    X(File_set_view, FILE, 0, 0, 0)                                                       \
    X(File_set_size, FILE, 0, 0, 0)                                                       \
    X(File_preallocate, FILE, 0, 0, 0)                                                    \
    MPI_FILE_ACCESS(X, read)                                                              \
    MPI_FILE_ACCESS(X, write)
/* clang-format on */

#define MPI_IDENTIFIER(name, ...) FUNCTION_##name,
enum mpi_function {
    FUNCTION_NONE,
    MPI_FUNCTIONS(MPI_IDENTIFIER) FUNCTION_COUNT
};
#undef MPI_IDENTIFIER

/* It holds no pointer, which every measured process would have to relocate. */
struct mpi_function_type {
    char name[32];
    uint8_t kind;
    uint8_t count;
    uint8_t in_place;
    uint8_t other;
};

extern const struct mpi_function_type mpi_functions[FUNCTION_COUNT];

/* Takes MPI_Send or PMPI_Send. FUNCTION_NONE for any other name, and for NULL. */
enum mpi_function mpi_function_named(const char *name);
