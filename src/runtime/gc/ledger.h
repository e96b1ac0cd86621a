/*
 * The ledger's `gc` state. A collecting thread books its own pause, at the pause's end and at any
 * region edge inside it. A stopped thread cannot, so the collector leaves the time in that thread's
 * record, from where its next edge takes it, or else the reader does.
 */
#pragma once

#include "linux/task.h"

struct thread_state;

enum {
    REMEMBERED_STOPS = 16
};

struct gc_ledger {
    int depth; /* Of pauses: one collector's finalizer may start another collector. */
    int64_t booked_until_ns;
    struct task_sample sample; /* The latest readings. Its ready_ns may be older than the rest. */
    int64_t cpu_ns;            /* In all pauses so far, */
    int64_t guesses;           /* and how often a part of that was not measured. */

    /* Written by whichever thread stops this one. */
    bool stopping;
    int64_t cpu_at_stop_ns;
    int64_t stop_count;
    struct {
        int64_t start_ns;
        int64_t end_ns;
    } stops[REMEMBERED_STOPS];
};

/* All are called inside the runtime. These two return the instant of the pause's start or end. */
int64_t gc_ledger_begin(struct thread_state *self);
int64_t gc_ledger_end(struct thread_state *self);

/* Books the pause so far, and the time for which others have stopped this thread. */
void gc_ledger_catch_up(struct thread_state *self);

/* How much of a wait that has just ended is booked as `gc`, which takes precedence. */
int64_t gc_ledger_overlap_ns(const struct thread_state *self, int64_t wait_ns);
