/* A segment's records of MPI calls. */
#pragma once

#include "base/mpi_functions.h"
#include "segment/layout.h"

/* From SIZE_EMPTY on, a class holds the messages of up to twice as many bytes as the last. */
enum mpi_size_class {
    SIZE_UNKNOWN,
    SIZE_IN_VAIN, /* A poll that found nothing. */
    SIZE_EMPTY,
    SIZE_CLASSES = SIZE_EMPTY + 42
};

static inline enum mpi_size_class mpi_size_class(int64_t bytes)
{
    if (bytes <= 1)
        return bytes < 0 ? SIZE_UNKNOWN : SIZE_EMPTY + bytes;
    return min64(SIZE_EMPTY + 1 + 64 - __builtin_clzll(bytes - 1), SIZE_CLASSES - 1);
}

static inline int64_t mpi_size_limit(enum mpi_size_class size)
{
    return size < SIZE_EMPTY ? UNKNOWN : (INT64_C(1) << (size - SIZE_EMPTY)) / 2;
}

/* One thread's finished calls of one function from one call site, in one class of size. */
struct mpi_record {
    struct record head;
    uint64_t site; /* A return address. */
    uint32_t thread;
    uint16_t function;
    uint8_t size_class;
    uint8_t has_bytes;
    int64_t calls;
    int64_t bytes;
    int64_t ticks;
    int64_t min_ticks;
    int64_t max_ticks;
};
