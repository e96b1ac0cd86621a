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

/*
 * All that an edge reads. It is loaded before the clock is read and before any store, where the
 * loads overlap; taken one by one between the stores, they make a pair half as dear again.
 */
struct edge {
    struct node *node;
    struct node *top;
    struct region_record *record;
    struct region_record *top_record;
    struct thread_record *thread;
    int64_t last_edge;
    int64_t quiet_ticks;
    int64_t self_ticks;
    int64_t ticks;
};

static ALWAYS_INLINE struct edge edge_load(const struct thread_state *self, struct node *node,
                                           struct node *top)
{
    struct edge edge = {node, top, node->record, top->record, self->record};
    edge.last_edge = LOAD(edge.thread->last_edge);
    edge.quiet_ticks = LOAD(self->ledger.quiet_ticks);
    edge.self_ticks = LOAD(edge.top_record->self_ticks);
    edge.ticks = LOAD(edge.record->ticks);
    return edge;
}

static ALWAYS_INLINE void edge_open(struct thread_state *self, const struct edge *edge, int64_t now)
{
    struct node *node = edge->node;
    STORE(edge->top_record->self_ticks, edge->self_ticks + ticks_between(edge->last_edge, now));
    STORE(edge->thread->last_edge, now);
    STORE(edge->record->start, now);
    SIGNAL_FENCE();
    STORE(edge->record->ticks, ~edge->ticks);
    node->depth = 1;
    node->under = edge->top;
    STORE(self->tree.top, node);
    self->tree.guess = &node->after_start;
}

/* Ends a node's outermost call, and takes it off the stack at `link`. `count` is its bucket. */
static ALWAYS_INLINE void edge_close(struct thread_state *self, const struct edge *edge,
                                     int64_t now, int64_t ticks, struct node **link, int64_t *count)
{
    struct node *node = edge->node;
    struct node *under = node->under;
    struct region_record *record = edge->record;
    int64_t calls = LOAD(record->calls) + 1;
    if (UNLIKELY(ticks < LOAD(record->min_ticks)))
        STORE(record->min_ticks, ticks);
    if (UNLIKELY(ticks > LOAD(record->max_ticks))) {
        STORE(record->max_ticks, ticks);
        STORE(record->slowest_call, calls + LOAD(record->recursive_calls));
        STORE(record->slowest_start, LOAD(record->start));
    }

    STORE(edge->top_record->self_ticks, edge->self_ticks + ticks_between(edge->last_edge, now));
    STORE(edge->thread->last_edge, now);
    STORE(record->ticks, ~edge->ticks + ticks);
    SIGNAL_FENCE();
    STORE(record->calls, calls);
    node->depth = 0;
    STORE(*link, under);
    self->tree.guess = &node->after_stop;
    BUMP(*count, 1); /* Last: its address depends on the clock, and later loads wait for that. */
}

/* Lets a pending reset and the ledger catch up with an edge, and returns the edge's time. */
static inline int64_t edge_catch_up(struct thread_state *self, int64_t now, bool starting)
{
    if (UNLIKELY(!LOAD(self->ledger.quiet_ticks))) {
        __atomic_store_n(&self->ledger.quiet_ticks, self->ledger.normal_quiet_ticks,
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

/* edge_close, with the histogram's row added if it is missing. */
void region_close(struct thread_state *self, struct node *node, struct node **link, int64_t now);
