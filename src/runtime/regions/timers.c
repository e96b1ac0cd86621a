/*
 * The public starts and stops. A fast path handles a call that the thread has made before in the
 * same point, with one reading of the counter and no call; anything else goes to regions.c.
 * No fast path stores to the segment before it has checked the gap, which a fork always widens.
 */
#include "runtime/regions/edges.h"
#include "runtime/regions/gptl.h"

#include <errno.h>

typedef int region_edge(struct timer *timer);

static NEVER_INLINE int general_by_name(const char *name, region_edge *edge)
{
    int result = runtime_enter();
    if (result < 0)
        return runtime_refusal(result);
    struct timer *timer;
    result = timer_get(name, &timer);
    if (result == 0)
        result = edge(timer);
    runtime_leave();
    return result;
}

static NEVER_INLINE int general_by_handle(sj_timer handle, region_edge *edge)
{
    int result = runtime_enter();
    if (result < 0)
        return runtime_refusal(result);
    struct timer *timer = timer_of_handle(handle);
    if (!timer)
        runtime_count_drop(DROP_BAD_NAME);
    result = timer ? edge(timer) : -EINVAL;
    runtime_leave();
    return result;
}

static ALWAYS_INLINE void fast_begin(void)
{
    local.fast = NULL;
    SIGNAL_FENCE();
}

static ALWAYS_INLINE int fast_end(struct thread_state *self)
{
    SIGNAL_FENCE();
    local.fast = self;
    return 0;
}

static ALWAYS_INLINE int fall_back(struct thread_state *self, sj_timer handle, region_edge *edge)
{
    fast_end(self);
    return general_by_handle(handle, edge);
}

static ALWAYS_INLINE bool is_quiet(const struct edge *edge, int64_t now)
{
    return (uint64_t)ticks_between(edge->last_edge, now) < (uint64_t)edge->quiet_ticks;
}

static NEVER_INLINE int open_after_gap(struct thread_state *self, struct node *node, int64_t now)
{
    if (UNLIKELY(runtime_was_forked() || runtime_is_off()))
        return fall_back(self, node->handle, region_start);
    now = edge_catch_up(self, now, true);
    struct edge edge = edge_load(self, node, self->tree.top);
    edge_open(self, &edge, now);
    return fast_end(self);
}

static ALWAYS_INLINE int open_node(struct thread_state *self, struct node *node)
{
    if (UNLIKELY(LOAD(node->counted)))
        return fall_back(self, node->handle, region_start);
    struct edge edge = edge_load(self, node, self->tree.top);
    int64_t now = clock_counter();
    if (UNLIKELY(!is_quiet(&edge, now)))
        return open_after_gap(self, node, now);
    edge_open(self, &edge, now);
    return fast_end(self);
}

static NEVER_INLINE int open_unguessed(struct thread_state *self, sj_timer handle)
{
    struct node *node = *tree_slot(&self->tree, self->tree.top, handle);
    if (UNLIKELY(!node || node->depth))
        return fall_back(self, handle, region_start);
    *self->tree.guess = node;
    return open_node(self, node);
}

static NEVER_INLINE int open_unguessed_name(struct thread_state *self, const char *name)
{
    const struct timer *timer = timer_find(name);
    if (LIKELY(timer))
        return open_unguessed(self, timer->handle);
    fast_end(self);
    return general_by_name(name, region_start);
}

static NEVER_INLINE int close_in_new_row(struct thread_state *self, struct node *node, int64_t now)
{
    int saved_errno = errno;
    region_close(self, node, &self->tree.top, now);
    errno = saved_errno;
    return fast_end(self);
}

static NEVER_INLINE int keep_in_next_part(struct thread_state *self, const struct node *node,
                                          int64_t ticks)
{
    int saved_errno = errno;
    timeline_add_call(self, node, ticks, SLOT_CALL);
    errno = saved_errno;
    return fast_end(self);
}

static NEVER_INLINE int keep_in_timeline(struct thread_state *self, const struct node *node,
                                         int64_t ticks)
{
    if (UNLIKELY(self->timeline.next == self->timeline.end))
        return keep_in_next_part(self, node, ticks);
    timeline_put(&self->timeline, timeline_call(node->record, ticks, SLOT_CALL));
    return fast_end(self);
}

static ALWAYS_INLINE int close_top_at(struct thread_state *self, const struct edge *edge,
                                      int64_t start, int64_t now)
{
    int64_t ticks = ticks_between(start, now);
    struct bucket bucket = bucket_of(ticks);
    struct buckets_record *row = edge->node->rows[bucket.row];
    if (UNLIKELY(!row))
        return close_in_new_row(self, edge->node, now);
    edge_close(self, edge, now, ticks, &self->tree.top, &row->counts[bucket.column]);
    if (UNLIKELY(self->timeline.next))
        return keep_in_timeline(self, edge->node, ticks);
    return fast_end(self);
}

static NEVER_INLINE int close_after_gap(struct thread_state *self, struct node *node, int64_t now)
{
    if (UNLIKELY(runtime_was_forked() || runtime_is_off()))
        return fall_back(self, node->handle, region_stop);
    now = edge_catch_up(self, now, false);
    struct edge edge = edge_load(self, node, node);
    return close_top_at(self, &edge, LOAD(edge.record->start), now);
}

static ALWAYS_INLINE int close_top(struct thread_state *self, struct node *node)
{
    if (UNLIKELY(LOAD(node->counted)))
        return fall_back(self, node->handle, region_stop);
    struct edge edge = edge_load(self, node, node);
    int64_t start = LOAD(edge.record->start);
    int64_t now = clock_counter();
    if (UNLIKELY(!is_quiet(&edge, now)))
        return close_after_gap(self, node, now);
    return close_top_at(self, &edge, start, now);
}

int sj_enter(sj_timer timer)
{
    struct thread_state *self = local.fast;
    if (UNLIKELY(!self))
        return runtime_is_off() ? 0 : general_by_handle(timer, region_start);
    fast_begin();
    struct node *node = *self->tree.guess;
    if (UNLIKELY(node->handle != timer || node->parent != self->tree.top || node->depth))
        return open_unguessed(self, timer);
    return open_node(self, node);
}

int sj_leave(sj_timer timer)
{
    struct thread_state *self = local.fast;
    if (UNLIKELY(!self))
        return runtime_is_off() ? 0 : general_by_handle(timer, region_stop);
    fast_begin();
    struct node *node = self->tree.top;
    if (UNLIKELY(node->handle != timer || node->depth != 1))
        return fall_back(self, timer, region_stop);
    return close_top(self, node);
}

int sj_start(const char *name)
{
    struct thread_state *self = local.fast;
    if (UNLIKELY(!self || !name))
        return runtime_is_off() ? 0 : general_by_name(name, region_start);
    fast_begin();
    struct node *node = *self->tree.guess;
    /* The text is compared every time: the same buffer may hold another name by now. */
    if (UNLIKELY(node->parent != self->tree.top || node->depth || strcmp(name, node->name) != 0))
        return open_unguessed_name(self, name);
    return open_node(self, node);
}

int sj_stop(const char *name)
{
    struct thread_state *self = local.fast;
    if (UNLIKELY(!self || !name))
        return runtime_is_off() ? 0 : general_by_name(name, region_stop);
    fast_begin();
    struct node *node = self->tree.top;
    if (UNLIKELY(node->depth != 1 || strcmp(name, node->name) != 0)) {
        fast_end(self);
        return general_by_name(name, region_stop);
    }
    return close_top(self, node);
}

static NEVER_INLINE int general_by_counted_name(const char *name, size_t length, region_edge *edge)
{
    char copy[GPTL_NAME_BYTES + 1];
    *(char *)mempcpy(copy, name, length) = '\0';
    return general_by_name(copy, edge);
}

static int mark_and_start(struct timer *timer)
{
    __atomic_fetch_or(&timer->binding, TIMER_OF_GPTL, __ATOMIC_RELAXED);
    return region_start(timer);
}

static NEVER_INLINE int open_unguessed_marked(struct thread_state *self, const char *name,
                                              size_t length)
{
    const struct timer *timer = timer_find_counted(name, length);
    if (LIKELY(timer && LOAD(timer->binding) & TIMER_OF_GPTL))
        return open_unguessed(self, timer->handle);
    fast_end(self);
    return general_by_counted_name(name, length, mark_and_start);
}

int sjp_gptl_start(const char *name, size_t length)
{
    struct thread_state *self = local.fast;
    if (UNLIKELY(!self))
        return runtime_is_off() ? 0 : general_by_counted_name(name, length, mark_and_start);
    fast_begin();
    struct node *node = *self->tree.guess;
    if (UNLIKELY(node->parent != self->tree.top || node->depth ||
                 !timer_has_name(node->timer, name, length) ||
                 !(LOAD(node->timer->binding) & TIMER_OF_GPTL)))
        return open_unguessed_marked(self, name, length);
    return open_node(self, node);
}

int sjp_gptl_stop(const char *name, size_t length)
{
    struct thread_state *self = local.fast;
    if (UNLIKELY(!self))
        return runtime_is_off() ? 0 : general_by_counted_name(name, length, region_stop);
    fast_begin();
    struct node *node = self->tree.top;
    if (UNLIKELY(node->depth != 1 || !timer_has_name(node->timer, name, length))) {
        fast_end(self);
        return general_by_counted_name(name, length, region_stop);
    }
    return close_top(self, node);
}

sj_timer sj_timer_get(const char *name)
{
    struct timer *timer = timer_find(name);
    if (timer)
        return timer->handle;
    int result = runtime_enter();
    if (result < 0)
        return runtime_refusal(result) == 0; /* When off, any handle but 0 will do. */
    timer_get(name, &timer);
    runtime_leave();
    return timer ? timer->handle : 0;
}

int64_t sj_now_ns(void)
{
    return clock_now_ns();
}
