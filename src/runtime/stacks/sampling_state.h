/* What the timers and their signal's handler share. */
#pragma once

#include "runtime/guards/guards.h"
#include "runtime/guards/raw.h"
#include "runtime/runtime.h"
#include "runtime/stacks/sampling.h"

#include <signal.h>

enum {
    /* Roomy, as it also serves the program's SA_ONSTACK handlers in threads that have no other. */
    SIGNAL_STACK_BYTES = 256 << 10,
};

/*
 * The kernel looks at our timer only at its ticks, so those are the samples. A sample weighs as
 * many ticks as have found the thread running, and none is passed over, unless they come very fast.
 * By CPU time instead, what follows each wait would weigh too much wherever waits recur evenly.
 */
static inline int64_t sampling_gap_ns(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec > 2 * NS_PER_MS ? 50 * NS_PER_US : 2 * NS_PER_MS;
}

/* The calling thread's user and system time, which the kernel counts in ticks. */
static inline int64_t sampling_clock_ns(void)
{
    const clockid_t own_ticks = -4;
    return clock_read_ns(own_ticks);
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
    int64_t sampled_cpu_ns;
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
