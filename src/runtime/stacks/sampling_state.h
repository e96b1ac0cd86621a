/* What the timers and their signal's handler share. */
#pragma once

#include "linux/task.h"
#include "runtime/guards/guards.h"
#include "runtime/guards/raw.h"
#include "runtime/runtime.h"
#include "runtime/stacks/sampling.h"

#include <signal.h>
#include <sys/syscall.h>

enum {
    /* Roomy, as it also serves the program's SA_ONSTACK handlers in threads that have no other. */
    SIGNAL_STACK_BYTES = 256 << 10,
};

/* The kernel looks at our timer only at its ticks. None is passed over, unless they come fast. */
static inline int64_t sampling_gap_ns(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec > 2 * NS_PER_MS ? 50 * NS_PER_US : 2 * NS_PER_MS;
}

/* A thread's use of the CPU so far. */
struct cpu_reading {
    int64_t exact_ns;
    int64_t ticks_ns; /* As many ticks as have found it running. */
    int64_t waits;
};

static inline struct cpu_reading read_own_cpu(void)
{
    const clockid_t own_ticks = -4;
    struct rusage usage = {0};
    raw_call(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0);
    return (struct cpu_reading){task_usage_cpu_ns(&usage), clock_read_ns(own_ticks),
                                usage.ru_nvcsw};
}

/*
 * What a sample stands for. A thread that shares its CPU can lose it between ticks, so those count
 * badly. But by the exact time, what follows a wait would weigh too much where waits recur evenly.
 */
static inline int64_t sample_weight_ns(const struct cpu_reading *last,
                                       const struct cpu_reading *now)
{
    return now->waits == last->waits && now->exact_ns ? now->exact_ns - last->exact_ns
                                                      : now->ticks_ns - last->ticks_ns;
}

/* Marks a signal's value as the address of a sampler. */
#define SAMPLER_TAG UINT64_C(0x536a000000000000)
#define SAMPLER_TAG_MASK UINT64_C(0xffff000000000000)

/* Passes to a later thread when its own ends, with its signal stack. */
struct sampler {
    char *signal_stack;
    uintptr_t thread_pointer;
    uintptr_t stack_top; /* Every frame of the thread's ordinary stack lies below. */
    int64_t tid;
    struct cpu_reading sampled;
    int timer; /* -1 while it has none. */
    enum timer_state state;
    bool lends_stack; /* Ours is the thread's signal stack. */
    bool in_handler;
    const void *context; /* What the handler has interrupted. */
    struct sampler *next;
    struct sampler *next_spare;
};

/* Why the process's timers have stopped, or TIMER_UNSET. */
extern enum timer_state sampling_stopped;

void sampler_arm(const struct sampler *sampler, int64_t after_ns);

/* Makes the handler ours. Returns whether it was another's, to which it now passes other signals.
 */
bool sampling_claim_signal(void);

void sampling_handler_after_fork(void);

static inline bool process_has_threads(void)
{
    const struct thread_state *newest = ACQUIRE(runtime.threads);
    return newest && newest->next;
}
