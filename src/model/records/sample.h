/* Where the CPUs were found, by sampling. */
#pragma once

#include "base/macros.h"

/* The samples of one thread with one stack. */
struct sample {
    int64_t process; /* UNKNOWN for the whole system. */
    int64_t tid;
    int64_t cpu;        /* UNKNOWN where they are summed over CPUs. */
    const char *space;  /* Of the innermost frame: SPACE_USER or SPACE_KERNEL. */
    const char *caller; /* The innermost frame, as a call site. */
    int64_t stack;      /* It begins with the caller. */
    int64_t count;
    int64_t cpu_ns; /* The count times the sampling period, so an estimate. */
    const char *estimated;
};
