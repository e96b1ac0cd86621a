/*
 * Sojourn's region timers. No set-up call is needed, and any thread may use them.
 *
 * Functions return 0 or a negative errno, leave errno alone, and print nothing unasked.
 * Link with `pkg-config --libs sojourn`; see the results with `sojourn run -- PROGRAM`.
 */
#ifndef SOJOURN_H
#define SOJOURN_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 6
#define SJ_API __attribute__((visibility("default"), noplt))
#elif defined(__GNUC__)
#define SJ_API __attribute__((visibility("default")))
#else
#define SJ_API
#endif

/* The longest name, in bytes. */
#define SJ_NAME_MAX 1024

/*
 * Start and stop a timer in the calling thread. The name is copied. Timers may nest, recurse and
 * overlap. A stop without a start gives -ENOENT; a bad name -EINVAL or -ENAMETOOLONG; a start past
 * a limit -ENOSPC; a call from a signal handler that interrupted another -EBUSY.
 */
SJ_API int sj_start(const char *name);
SJ_API int sj_stop(const char *name);

/* The same by handle, which is a little faster. A handle is valid in every thread; 0 is none. */
typedef uint32_t sj_timer;
SJ_API sj_timer sj_timer_get(const char *name);
SJ_API int sj_enter(sj_timer timer);
SJ_API int sj_leave(sj_timer timer);

/* In struct sj_stats, a figure that was not measured. */
#define SJ_NOT_MEASURED (-1)

/* A timer's figures, summed over its call paths. Later versions may add fields at the end. */
struct sj_stats {
    size_t size;   /* Set this to sizeof(struct sj_stats). */
    int64_t calls; /* Finished ones. */
    int64_t open;  /* Unfinished ones. */

    /* Inclusive time, open calls too, and the parts that add up to it. */
    int64_t wall_ns;
    int64_t run_ns;
    int64_t spin_ns;
    int64_t lock_ns;
    int64_t gc_ns;
    int64_t ready_ns;
    int64_t sleep_ns;
    int64_t self_ns; /* While it was the innermost open timer. */

    /* Of finished calls, other than those made directly inside the same timer. */
    int64_t min_ns;
    int64_t mean_ns;
    int64_t max_ns;
    int64_t p50_ns;
    int64_t p90_ns;
    int64_t p99_ns;
    int64_t slowest_call;     /* Counted from 1, in its thread and call path. */
    int64_t slowest_start_ns; /* On the clock of sj_now_ns. */
};

enum sj_threads {
    SJ_THIS_THREAD,
    SJ_ALL_THREADS
};

/*
 * -ENOENT if no timer has that name, and -EPERM if a seccomp filter has ended the recording. Not
 * for signal handlers.
 */
SJ_API int sj_query(const char *name, enum sj_threads threads, struct sj_stats *stats);

/* Zero one timer, or all, in every thread. An open call goes on, and counts from now. */
SJ_API int sj_reset(const char *name);
SJ_API int sj_reset_all(void);

/* Print the report so far: to a stream, or a line at a time, without its newline, to a callback. */
typedef void sj_line_callback(const char *line, void *context);
SJ_API int sj_print(FILE *stream);
SJ_API int sj_print_lines(sj_line_callback *callback, void *context);

/* A time stamp: CLOCK_MONOTONIC in nanoseconds. */
SJ_API int64_t sj_now_ns(void);

#ifdef __GNUC__
/* Times the rest of the enclosing block, however it is left. A literal name is looked up once. */
#define SJ_SCOPE(name) SJ_SCOPE_NUMBERED_(name, __COUNTER__)

#define SJ_SCOPE_NUMBERED_(name, number) SJ_SCOPE_DECLARE_(name, number)
#define SJ_SCOPE_DECLARE_(name, number)                                                \
    static sj_timer sj_cache_##number;                                                 \
    const sj_timer sj_scope_##number __attribute__((cleanup(sj_scope_end_), unused)) = \
        sj_scope_begin_(name, SJ_IS_LITERAL_(name) ? &sj_cache_##number : NULL)

/* By its spelling: the compiler may call a variable constant in one inlined copy and not another.
 */
#define SJ_IS_LITERAL_(name) (#name[0] == '"' && #name[sizeof(#name) - 2] == '"')

static __inline__ sj_timer sj_scope_begin_(const char *name, sj_timer *cache)
{
    sj_timer timer = cache ? __atomic_load_n(cache, __ATOMIC_ACQUIRE) : 0;
    if (!timer) {
        timer = sj_timer_get(name);
        if (cache)
            __atomic_store_n(cache, timer, __ATOMIC_RELEASE);
    }
    if (timer)
        sj_enter(timer);
    return timer;
}

static __inline__ void sj_scope_end_(const sj_timer *timer)
{
    if (*timer)
        sj_leave(*timer);
}
#endif

#ifdef __cplusplus
}
#endif

#include "sojourn_counters.h"

#include "sojourn_gc.h"

#include "sojourn_lock.h"

#endif
