/*
 * The OpenMP library that a caller belongs to. A process can have several, one for each package.
 *
 * The process agent stands in for the calls that start a parallel section. The lock agent, which
 * is always linked with it, stands in for the others.
 */
#pragma once

#include "runtime/locks/locks.h"

#include <pthread.h>

typedef void section_body(void *data);

/* For libgomp's own locks, which cannot be tried: a lock is free when the two counts are equal. */
struct turnstile {
    _Alignas(64) uint32_t arrivals;
    uint32_t departures;
};

/* Result, name and parameters. Tasks take the most arguments that any release has given them. */
#define OPENMP_FUNCTIONS(X)                                       \
    X(void, GOMP_barrier, (void))                                 \
    X(bool, GOMP_barrier_cancel, (void))                          \
    X(void, GOMP_loop_end, (void))                                \
    X(bool, GOMP_loop_end_cancel, (void))                         \
    X(void, GOMP_sections_end, (void))                            \
    X(bool, GOMP_sections_end_cancel, (void))                     \
    X(void, GOMP_taskwait, (void))                                \
    X(void, GOMP_taskwait_depend, (void *))                       \
    X(void, GOMP_taskgroup_end, (void))                           \
    X(void, GOMP_ordered_start, (void))                           \
    OPENMP_STARTS(X)                                              \
    X(void, GOMP_task, (section_body *, TASK_PARAMETERS))         \
    X(void, GOMP_taskloop, (section_body *, TASK_PARAMETERS))     \
    X(void, GOMP_taskloop_ull, (section_body *, TASK_PARAMETERS)) \
    X(void, GOMP_critical_start, (void))                          \
    X(void, GOMP_critical_end, (void))                            \
    X(void, GOMP_atomic_start, (void))                            \
    X(void, GOMP_atomic_end, (void))                              \
    X(void, GOMP_critical_name_start, (void *))                   \
    X(void, GOMP_critical_name_end, (void *))                     \
    OPENMP_LOCK_FUNCTIONS(X, lock)                                \
    OPENMP_LOCK_FUNCTIONS(X, lock_)                               \
    OPENMP_LOCK_FUNCTIONS(X, nest_lock)                           \
    OPENMP_LOCK_FUNCTIONS(X, nest_lock_)

#define OPENMP_STARTS(X)                                                                    \
    X(void, GOMP_parallel, (section_body *, void *, unsigned, unsigned))                    \
    X(unsigned, GOMP_parallel_reductions, (section_body *, void *, unsigned, unsigned))     \
    X(void, GOMP_parallel_sections, (section_body *, void *, unsigned, unsigned, unsigned)) \
    X(void, GOMP_parallel_loop_static, CHUNKED_LOOP)                                        \
    X(void, GOMP_parallel_loop_dynamic, CHUNKED_LOOP)                                       \
    X(void, GOMP_parallel_loop_guided, CHUNKED_LOOP)                                        \
    X(void, GOMP_parallel_loop_nonmonotonic_dynamic, CHUNKED_LOOP)                          \
    X(void, GOMP_parallel_loop_nonmonotonic_guided, CHUNKED_LOOP)                           \
    X(void, GOMP_parallel_loop_runtime, RUNTIME_LOOP)                                       \
    X(void, GOMP_parallel_loop_nonmonotonic_runtime, RUNTIME_LOOP)                          \
    X(void, GOMP_parallel_loop_maybe_nonmonotonic_runtime, RUNTIME_LOOP)

#define CHUNKED_LOOP (section_body *, void *, unsigned, long, long, long, long, unsigned)
#define RUNTIME_LOOP (section_body *, void *, unsigned, long, long, long, unsigned)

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

enum {
    TEAM_LIMIT = 512
};

/* On the stack of the thread that starts it. */
struct section {
    void *reductions; /* GOMP_parallel_reductions reads these from the start of its data. */
    section_body *body;
    void *data;
    struct openmp *openmp;
    const void *parent;
    pthread_t starter;
    _Alignas(64) uint32_t finished; /* Threads that have run the body. */
    /* The latest tid to reach a barrier. One may reach the next before all have left the last. */
    int32_t latest_arrivals[2];
    struct team_arrival arrivals[TEAM_LIMIT];
};

/* NULL without the lock agent. It runs the body in each thread, and is told of the end. */
__attribute__((weak, visibility("hidden"))) void locks_run_section(struct section *section);
__attribute__((weak, visibility("hidden"))) void locks_end_section(const struct section *section);

/* The lock agent's own: the calling thread has run the body, and waits at `address`. */
void locks_finish_section(struct section *section, uintptr_t address);

/* What stands in for a function that no library has. */
int openmp_missing(void);

/* The linker's bounds of this library's code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _etext[] __attribute__((visibility("hidden")));

static inline bool is_our_code(uintptr_t pc)
{
    return pc >= (uintptr_t)__ehdr_start && pc < (uintptr_t)_etext;
}
