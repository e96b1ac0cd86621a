/* What a start and a stop do to the records, shared by the fast paths and the general ones. */
#pragma once

#include "runtime/runtime.h"

/* Unsigned, so that figures which the program overwrote wrap around harmlessly. */
static ALWAYS_INLINE int64_t ticks_between(int64_t earlier, int64_t later)
{
    return (int64_t)((uint64_t)later - (uint64_t)earlier);
}

static ALWAYS_INLINE void edge_pass(struct thread_state *self, int64_t now)
{
    BUMP(self->tree.top->record->self_ticks, ticks_between(LOAD(self->record->last_edge), now));
    STORE(self->record->last_edge, now);
}

static ALWAYS_INLINE void edge_open(struct thread_state *self, struct node *node, int64_t now)
{
    edge_pass(self, now);
    STORE(node->record->start, now);
    SIGNAL_FENCE();
    STORE(node->record->ticks, ~LOAD(node->record->ticks));
    node->depth = 1;
    node->under = self->tree.top;
    STORE(self->tree.top, node);
    self->tree.guess = &node->after_start;
}

/* Ends a node's outermost call. `count` is its bucket. The caller takes it off the stack. */
static ALWAYS_INLINE void edge_close(struct thread_state *self, struct node *node, int64_t now,
                                     int64_t ticks, int64_t *count)
{
    struct region_record *record = node->record;
    int64_t calls = LOAD(record->calls) + 1;
    edge_pass(self, now);
    if (UNLIKELY(ticks < LOAD(record->min_ticks)))
        STORE(record->min_ticks, ticks);
    if (UNLIKELY(ticks > LOAD(record->max_ticks))) {
        STORE(record->max_ticks, ticks);
        STORE(record->slowest_call, calls + LOAD(record->recursive_calls));
        STORE(record->slowest_start, LOAD(record->start));
    }
    BUMP(*count, 1);
    STORE(record->ticks, ~LOAD(record->ticks) + ticks);
    SIGNAL_FENCE();
    STORE(record->calls, calls);
    node->depth = 0;
    self->tree.guess = &node->after_stop;
}

/* Lets a pending reset and the ledger catch up with an edge, and returns the edge's time. */
static inline int64_t edge_catch_up(struct thread_state *self, int64_t now, bool starting)
{
    if (UNLIKELY(!LOAD(self->ledger.quiet_ticks))) {
        __atomic_store_n(&self->ledger.quiet_ticks, self->ledger.usual_quiet_ticks,
                         __ATOMIC_SEQ_CST);
        int64_t resets = __atomic_load_n(&runtime.resets, __ATOMIC_SEQ_CST);
        if (resets != self->resets_seen)
            tree_apply_resets(self);
        self->resets_seen = resets;
    }
    return ledger_edge(self, now, starting);
}

/* The general paths, inside the runtime. They handle every case. */
int region_start(struct timer *timer);
int region_stop(struct timer *timer);
