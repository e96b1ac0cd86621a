/*
 * Splits a wait for a lock into its time on a CPU and off it.
 *
 * That takes the thread's CPU clock before and after, a microsecond each, which a hot lock cannot
 * afford. So readings are rationed: rare waits and long ones all get them, and a storm of short
 * ones gets one pair a millisecond. The others are split as measured waits of their length were.
 *
 * A woken waiter also queues for a CPU, and that must not come out again as `ready`. The kernel's
 * figure for it is dearer still, so it is settled later, once the lock has been released.
 */
#pragma once

#include "runtime/locks/locks.h"

struct thread_state;

enum waiting_style {
    STYLE_SLEEPS,
    STYLE_SPINS,
    STYLE_SPINS_FIRST,
    STYLE_COUNT
};

enum {
    LENGTH_CLASSES = 12
};

/* A zeroed one is that of a thread that has not waited yet. */
struct lock_split {
    int64_t spent_until_ns;  /* The ration is used up to this instant. */
    struct task_sample read; /* The latest reading; its at_ns moves on by what was claimed since. */
    struct experience {
        float count;
        float slept;
        float on_cpu_ns;
        float length_ns;
        float owed_sleeps;
    } experience[STYLE_COUNT][LENGTH_CLASSES];

    bool due; /* To be settled. */
    struct task_sample settled;
    int64_t settled_switches;
    int64_t unsettled_sleeps;
    int64_t unsettled_off_ns;
    int64_t claimed_ready_ns;
};

struct wait_parts {
    int64_t length_ns;
    int64_t off_cpu_ns;
    int64_t ready_ns; /* What is known at once to be a wait for a CPU. */
    bool slept;
    bool estimated;
};

/* Sets the attempt's `cpu_ns` and `sleeps`. */
void lock_split_begin(struct lock_split *split, struct lock_attempt *attempt);
/* Just before a measured wait. A long one starts settled, to tell its queueing from the earlier. */
void lock_split_prepared(struct lock_split *split, struct thread_state *self,
                         struct lock_attempt *attempt, bool likely_long);

struct wait_parts lock_split_end(struct lock_split *split, const struct lock_attempt *attempt,
                                 int64_t end_ns);

/* Claims the queueing of the waits so far from the ledger. */
void lock_split_settle(struct lock_split *split, struct thread_state *self);
