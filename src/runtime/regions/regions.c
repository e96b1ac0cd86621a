/* Starts and stops in general: first use, recursion, overlap, limits and mistakes. */
#include "runtime/regions/edges.h"
#include "runtime/threads.h"
#include "runtime/ticks.h"

#include <errno.h>

static int skip_start(struct tree *tree, const struct timer *timer)
{
    if (!tree->skipped) {
        tree->skipped = runtime_obtain(TIMER_LIMIT * sizeof(*tree->skipped));
    }
    if (tree->skipped && tree->skipped[timer->handle] < UINT32_MAX) {
        tree->skipped[timer->handle]++;
        tree->skipped_count++;
    }
    return -ENOSPC;
}

int region_start(struct timer *timer)
{
    struct thread_state *self = thread_self_for_regions();
    if (!self || !tree_prepare(self))
        return -ENOSPC;

    struct node *node = tree_node_for(self, timer);
    if (!node || node->depth == UINT32_MAX)
        return skip_start(&self->tree, timer);
    if (node->depth) {
        STORE(node->record->recursion, node->depth++);
        return 0;
    }

    *self->tree.guess = node;
    if (LOAD(node->counted))
        counters_prepare(self, node);
    int64_t now = edge_catch_up(self, ticks_now(), true);
    struct edge edge = edge_load(self, node, self->tree.top);
    edge_open(self, &edge, now);
    if (node->tallies)
        counters_start(self, node);
    return 0;
}

static int count_unmatched(struct timer *timer)
{
    struct name_record *record = timer_record(timer);
    if (record)
        __atomic_fetch_add(&record->unmatched_stops, 1, __ATOMIC_RELAXED);
    runtime_count_drop(DROP_UNMATCHED_STOP);
    return -ENOENT;
}

void region_close(struct thread_state *self, struct node *node, struct node **link, int64_t now)
{
    int64_t ticks = ticks_between(LOAD(node->record->start), now);
    struct bucket bucket = bucket_of(ticks);
    struct buckets_record *row =
        node->rows[bucket.row] ? node->rows[bucket.row] : tree_add_row(node, bucket.row);
    int64_t unkept = 0;
    struct edge edge = edge_load(self, node, self->tree.top);
    edge_close(self, &edge, now, ticks, link, row ? &row->counts[bucket.column] : &unkept);
    timeline_add_call(self, node, ticks, SLOT_CALL);
}

int region_stop(struct timer *timer)
{
    struct thread_state *self = local.self;
    if (!self || !self->ledger.open)
        return count_unmatched(timer);

    struct tree *tree = &self->tree;
    if (tree->skipped_count && tree->skipped[timer->handle]) {
        tree->skipped[timer->handle]--;
        tree->skipped_count--;
        return 0;
    }

    struct node **link = &tree->top;
    while (*link && (*link)->handle != timer->handle)
        link = &(*link)->under;
    struct node *node = *link;
    if (!node || !node->depth)
        return count_unmatched(timer);
    if (node->depth > 1) {
        if (!LOAD(self->ledger.quiet_ticks))
            edge_pass(self, edge_catch_up(self, ticks_now(), false));
        BUMP(node->record->recursive_calls, 1);
        STORE(node->record->recursion, --node->depth - 1);
        return 0;
    }

    if (node->tallies)
        counters_stop(self, node);
    region_close(self, node, link, edge_catch_up(self, ticks_now(), false));
    return 0;
}
