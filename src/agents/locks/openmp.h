/* The OpenMP library that a caller belongs to. A process can have several, one for each package. */
#pragma once

#include "base/macros.h"

typedef void section_body(void *data);

/* For libgomp's own locks, which cannot be tried: a lock is free when the two counts are equal. */
struct turnstile {
    _Alignas(64) uint32_t arrivals;
    uint32_t departures;
};

/* Result, name and parameters. Tasks take the most arguments that any release has given them. */
#define OPENMP_FUNCTIONS(X)                                              \
    X(void, GOMP_barrier, (void))                                        \
    X(bool, GOMP_barrier_cancel, (void))                                 \
    X(void, GOMP_loop_end, (void))                                       \
    X(bool, GOMP_loop_end_cancel, (void))                                \
    X(void, GOMP_sections_end, (void))                                   \
    X(bool, GOMP_sections_end_cancel, (void))                            \
    X(void, GOMP_parallel, (section_body *, void *, unsigned, unsigned)) \
    X(void, GOMP_task, (section_body *, TASK_PARAMETERS))                \
    X(void, GOMP_taskloop, (section_body *, TASK_PARAMETERS))            \
    X(void, GOMP_taskloop_ull, (section_body *, TASK_PARAMETERS))        \
    X(void, GOMP_critical_start, (void))                                 \
    X(void, GOMP_critical_end, (void))                                   \
    X(void, GOMP_atomic_start, (void))                                   \
    X(void, GOMP_atomic_end, (void))                                     \
    X(void, GOMP_critical_name_start, (void *))                          \
    X(void, GOMP_critical_name_end, (void *))                            \
    OPENMP_LOCK_FUNCTIONS(X, lock)                                       \
    OPENMP_LOCK_FUNCTIONS(X, lock_)                                      \
    OPENMP_LOCK_FUNCTIONS(X, nest_lock)                                  \
    OPENMP_LOCK_FUNCTIONS(X, nest_lock_)

#define OPENMP_LOCK_FUNCTIONS(X, lock) \
    X(void, omp_init_##lock, (void *)) \
    X(void, omp_set_##lock, (void *))  \
    X(int, omp_test_##lock, (void *))  \
    X(void, omp_unset_##lock, (void *))

#define TASK_PARAMETERS \
    long a, long b, long c, long d, long e, long f, long g, long h, long i, long j
#define TASK_ARGUMENTS a, b, c, d, e, f, g, h, i, j

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define OPENMP_DECLARATION(result, name, parameters) EXPORTED result name parameters;
#define OPENMP_MEMBER(result, name, parameters) result(*name) parameters;
/* NOLINTEND(bugprone-macro-parentheses) */

OPENMP_FUNCTIONS(OPENMP_DECLARATION)

struct openmp {
    OPENMP_FUNCTIONS(OPENMP_MEMBER)
    int (*omp_get_num_threads)(void);
    bool is_gnu; /* Others offer its calls on locks of their own. */
    struct turnstile critical;
    struct turnstile atomic;
};

/* `caller` is an address in the calling code. With no library, the functions do nothing. */
struct openmp *openmp_for(uintptr_t caller);

/* While a thread runs a section's body: for the calls that the body makes as its last act. */
extern __thread struct openmp *openmp_of_team __attribute__((tls_model("initial-exec")));
