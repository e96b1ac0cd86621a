/* The timed versions of the MPI library's functions. */
#pragma once

#include "runtime/mpi/mpi.h"

/* Handles are ints in MPICH and pointers in Open MPI, so every argument is taken as a word. */
struct mpi_library {
    uintptr_t functions[FUNCTION_COUNT]; /* Those that begin with PMPI_. */
    int (*type_size)(uintptr_t type, int *size);
    int (*comm_size)(uintptr_t comm, int *size);
    int (*comm_test_inter)(uintptr_t comm, int *is_inter);
};

extern struct mpi_library mpi_library;

uintptr_t mpi_wrapper_for(enum mpi_function function);
