/* The system's clocks in nanoseconds, and the CPU's counter. */
#pragma once

#include "base/macros.h"

#include <time.h>

/* libc's own clock_gettime, not that of libfaketime or of a program's test double. */
extern __attribute__((visibility("hidden"))) int (*clock_reader)(clockid_t, struct timespec *);

/* UNKNOWN if the clock cannot be read. */
static inline int64_t clock_read_ns(clockid_t clock)
{
    struct timespec time;
    if (clock_reader(clock, &time) != 0)
        return UNKNOWN;
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline int64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

/* Unordered, as a fence would cost more than the few cycles by which a reading can move. */
static ALWAYS_INLINE int64_t clock_counter(void)
{
#if defined(__x86_64__)
    return (int64_t)__builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    int64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
#error "Sojourn supports x86-64 and aarch64"
#endif
}

/* Whether the kernel itself keeps time with the counter, so it is steady and alike on all CPUs. */
bool clock_counter_is_trusted(void);

/* One instant on both scales. Two of them give the counter's rate. */
struct clock_anchor {
    int64_t ticks;
    int64_t ns;
    int64_t suspended_ns; /* Since the boot. The counter runs on through that, or starts again. */
};

struct clock_anchor clock_anchor_now(void);

int64_t clock_suspended_ns(void);

/* Whether a change in that is a suspend, and not the time between two readings. */
static inline bool clock_was_suspended(int64_t earlier_ns, int64_t later_ns)
{
    return later_ns - earlier_ns > 100 * NS_PER_MS;
}

/* Nanoseconds for each tick. The first call takes some milliseconds to measure it. */
double clock_counter_rate(void);
