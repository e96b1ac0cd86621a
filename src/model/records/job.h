/* A parallel job's MPI calls, and what became of its allocation. */
#pragma once

#include "base/macros.h"

/* One thread's calls of one function from one call site, with messages of about one size. */
struct mpi_call {
    int64_t process;
    int64_t thread;
    const char *function;
    int64_t stack;         /* The call site. */
    int64_t message_bytes; /* A power of two: each call had at most this, and over half of it. */
    int64_t in_vain;       /* They are polls that found nothing. */
    int64_t open;          /* It is one call, which had not returned. */
    int64_t calls;
    int64_t bytes;
    int64_t wall_ns;
    int64_t min_ns;
    int64_t max_ns;
    int64_t least_mean_ns; /* Among the threads that were summed into it. */
    int64_t wait_ns;       /* The part that went to waiting for a late rank; an estimate. */
};

/* Adds the figures of `other`. */
void mpi_call_add(struct mpi_call *sum, const struct mpi_call *other);

/* The objects of OpenMP's waits begin with this. */
#define OPENMP_PREFIX "omp "

/* The object of what a team's first thread runs outside parallel sections. */
#define OPENMP_SERIAL "serial part"

/* Identifier, name, and the words for people. */
#define ALLOCATION_USES(X)                 \
    X(COMPUTE, "compute", "compute")       \
    X(MPI, "mpi", "MPI")                   \
    X(IMBALANCE, "imbalance", "imbalance") \
    X(OPENMP, "openmp", "OpenMP waits")    \
    X(IO, "io", "I/O")                     \
    X(READY, "ready", "waiting for a CPU") \
    X(OTHER, "other", "other waits")

#define USE_IDENTIFIER(identifier, name, words) ALLOCATION_##identifier,
enum allocation_use {
    ALLOCATION_USES(USE_IDENTIFIER) ALLOCATION_USE_COUNT
};
#undef USE_IDENTIFIER

/* A job has one for each use, in that order. They add up to the time of its ranks and teams. */
struct allocation_part {
    const char *use;
    int64_t ns; /* UNKNOWN for the imbalance of a lone rank, whose MPI time is then whole. */
};
