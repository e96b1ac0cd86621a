/*
 * Without mpi.h, so that one build serves MPICH and those with its ABI, Open MPI, and programs with
 * no MPI at all. Handles are ints or pointers, and either goes in a register.
 */
#include "ranks.h"

#include <string.h>

enum {
    MPICH_BYTE = 0x4c00010d,
    MPICH_KIND_MASK = 0x3c000000,
    MPICH_COMMUNICATOR = 0x04000000,
    STATUS_WORDS = 8,
    TAG = 0,
};

#define WEAK __attribute__((weak))
WEAK int MPI_Initialized(int *flag);
WEAK int MPI_Finalized(int *flag);
WEAK int MPI_Comm_rank(communicator world, int *rank);
WEAK int MPI_Comm_size(communicator world, int *size);
WEAK int MPI_Comm_dup(communicator world, communicator *copy);
WEAK int MPI_Comm_free(communicator *world);
WEAK int MPI_Barrier(communicator world);
WEAK int MPI_Send(const void *bytes, int count, uintptr_t type, int to, int tag, communicator own);
WEAK int MPI_Recv(void *bytes, int count, uintptr_t type, int from, int tag, communicator own,
                  void *status);
WEAK communicator MPI_Comm_f2c(int handle);
WEAK extern char ompi_mpi_byte[];

static bool is_running(void)
{
    int started = false;
    int ended = false;
    if (MPI_Initialized && MPI_Comm_rank && MPI_Comm_size)
        MPI_Initialized(&started);
    if (MPI_Finalized)
        MPI_Finalized(&ended);
    return started && !ended;
}

communicator gptl_communicator_from_fortran(int handle)
{
    return ompi_mpi_byte && is_running() ? MPI_Comm_f2c(handle) : (uint32_t)handle;
}

int ranks_open(struct ranks *ranks, communicator world)
{
    *ranks = (struct ranks){.size = 1};
    if (!is_running())
        return 0;
    if (MPI_Comm_rank(world, &ranks->rank) != 0 || MPI_Comm_size(world, &ranks->size) != 0)
        return gptl_fail("GPTLpr_summary", "MPI refuses the communicator");
    if (ranks->size == 1)
        return 0;

    bool is_known = ompi_mpi_byte || (world & MPICH_KIND_MASK) == MPICH_COMMUNICATOR;
    if (!is_known || !MPI_Comm_dup || !MPI_Comm_free || !MPI_Send || !MPI_Recv)
        return gptl_fail("GPTLpr_summary", "it needs a shared Open MPI, or MPICH or its like");
    if (MPI_Comm_dup(world, &ranks->own) != 0)
        return gptl_fail("GPTLpr_summary", "MPI cannot duplicate the communicator");
    return 0;
}

void ranks_close(struct ranks *ranks)
{
    if (ranks->size > 1)
        MPI_Comm_free(&ranks->own);
}

static uintptr_t byte_type(void)
{
    return ompi_mpi_byte ? (uintptr_t)ompi_mpi_byte : MPICH_BYTE;
}

void ranks_send(const struct ranks *ranks, int to, const void *bytes, size_t size)
{
    MPI_Send(bytes, (int)size, byte_type(), to, TAG, ranks->own);
}

void ranks_receive(const struct ranks *ranks, int from, void *bytes, size_t size)
{
    uint64_t status[STATUS_WORDS];
    if (MPI_Recv(bytes, (int)size, byte_type(), from, TAG, ranks->own, status) != 0)
        memset(bytes, 0, size);
}

int GPTLbarrier(communicator world, const char *name)
{
    int result = GPTLstart(name);
    if (is_running() && MPI_Barrier && MPI_Barrier(world) != 0)
        result = gptl_fail(__func__, "MPI refuses the communicator");
    return GPTLstop(name) == 0 ? result : -1;
}
