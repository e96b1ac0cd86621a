/* Reading and resetting timers from inside the program. */
#include "model/schema.h"
#include "runtime/regions/edges.h"
#include "runtime/regions/gptl.h"
#include "runtime/ticks.h"

#include <errno.h>

/* The fields that struct sj_stats had at first, which every caller's has. */
#define FIRST_STATS_BYTES (offsetof(struct sj_stats, slowest_start_ns) + sizeof(int64_t))

static bool is_innermost(const struct node *node, const struct region_record *record)
{
    return region_record_is_open(record) && LOAD(node->thread->tree.top) == node;
}

static void decode_node(const struct node *node, const struct timescale *scale,
                        struct region *region, struct pool *pool)
{
    struct region_record record;
    struct thread_record thread;
    copy_words(&record, node->record, sizeof(record));
    copy_words(&thread, node->thread->record, sizeof(thread));
    struct region_context context = {
        .scale = scale,
        .measured_states =
            thread_measured_states(&thread.settled, LOAD(runtime.segment.header->measured_states)),
        .reset_at = max64(LOAD(runtime.reset_at), LOAD(node->timer->reset_at)),
        .last_edge_ns = timescale_instant_ns(scale, thread.last_edge),
        .end_ns = timescale_instant_ns(scale, ticks_now()),
        .innermost = is_innermost(node, &record),
    };
    struct task_sample sample;
    if (region_record_is_open(&record) && node->thread != local.self &&
        task_sample(0, thread.tid, &sample))
        region_context_add_tail(&context, &thread, &sample);
    record_clear(LIST_regions, region);
    region_decode(&record, &context, region);
    for (size_t row = 0; known(region->max_ns) && row < COUNT_OF(node->rows); row++) {
        const struct buckets_record *live = ACQUIRE(node->rows[row]);
        struct buckets_record buckets;
        if (!live)
            continue;
        copy_words(&buckets, live, sizeof(buckets));
        region_decode_buckets(&buckets, scale, region, pool);
    }
}

static void sum_nodes(const struct timer *timer, enum sj_threads threads, struct region *sum,
                      struct pool *pool)
{
    const struct node *first = ACQUIRE(timer->nodes);
    if (!first)
        return;

    struct thread_state *self = local.self;
    if (self && self->ledger.open)
        edge_pass(self, edge_catch_up(self, ticks_now(), false));
    struct timescale scale = ticks_timescale();
    for (const struct node *node = first; node; node = node->next_of_timer) {
        if (threads == SJ_THIS_THREAD && (!self || node->thread != self))
            continue;
        struct region region;
        decode_node(node, &scale, &region, pool);
        if (node->inside_itself)
            region.time = breakdown_unknown();
        region_merge(sum, pool, &region);
    }
    region_finish(sum);
}

static int64_t public_figure(int64_t value)
{
    return known_or(value, SJ_NOT_MEASURED);
}

static void fill_stats(struct sj_stats *stats, const struct region *sum)
{
    const int64_t *parts = sum->time.state_ns;
    *stats = (struct sj_stats){
        .size = stats->size,
        .calls = known_or(sum->calls, 0),
        .open = known_or(sum->open, 0),
        .wall_ns = known_or(sum->time.wall_ns, 0),
        .run_ns = public_figure(parts[STATE_RUN]),
        .spin_ns = public_figure(parts[STATE_SPIN]),
        .lock_ns = public_figure(parts[STATE_LOCK]),
        .gc_ns = public_figure(parts[STATE_GC]),
        .ready_ns = public_figure(parts[STATE_READY]),
        .sleep_ns = public_figure(parts[STATE_SLEEP]),
        .self_ns = known_or(sum->self_ns, 0),
        .min_ns = public_figure(sum->min_ns),
        .mean_ns = public_figure(sum->mean_ns),
        .max_ns = public_figure(sum->max_ns),
        .p50_ns = public_figure(sum->p50_ns),
        .p90_ns = public_figure(sum->p90_ns),
        .p99_ns = public_figure(sum->p99_ns),
        .slowest_call = public_figure(sum->slowest_call),
        .slowest_start_ns = public_figure(sum->slowest_start_ns),
    };
}

int sj_query(const char *name, enum sj_threads threads, struct sj_stats *stats)
{
    if (!name || !stats || stats->size < FIRST_STATS_BYTES || (unsigned)threads > SJ_ALL_THREADS)
        return -EINVAL;
    struct region sum;
    record_clear(LIST_regions, &sum);
    fill_stats(stats, &sum);
    int result = runtime_enter();
    if (result < 0)
        return runtime_query_refusal(result);

    const struct timer *timer = timer_find(name);
    if (timer) {
        struct pool pool = {0};
        sum_nodes(timer, threads, &sum, &pool);
        fill_stats(stats, &sum);
        pool_free(&pool);
    }
    runtime_leave();
    return timer ? 0 : -ENOENT;
}

/* Not the closed nodes that only give an OpenMP worker's regions their path. */
static bool was_started(const struct node *node)
{
    return LOAD(node->record->start);
}

static const char *marked_parent(const struct node *node)
{
    for (node = node->parent; node->timer; node = node->parent) {
        if (was_started(node) && LOAD(node->timer->binding) & TIMER_OF_GPTL)
            return node->name;
    }
    return NULL;
}

static int add_marked_paths(const struct timer *timer, gptl_paths *paths)
{
    const struct node *first = ACQUIRE(timer->nodes);
    if (!first || !(LOAD(timer->binding) & TIMER_OF_GPTL))
        return 0;

    struct timescale scale = ticks_timescale();
    for (const struct node *node = first; node; node = node->next_of_timer) {
        if (!was_started(node))
            continue;
        struct pool pool = {0};
        struct region region;
        decode_node(node, &scale, &region, &pool);
        pool_free(&pool);

        struct gptl_path *path = ARRAY_PUSH(paths);
        if (!path)
            return -ENOMEM;
        bool timed = !node->inside_itself;
        *path = (struct gptl_path){
            .tid = node->thread->tid,
            .order = node->record->head.offset,
            .name = timer->name,
            .parent = marked_parent(node),
            .calls = region.calls,
            .recursive_calls = timed ? known_or(region.recursive_calls, 0) : region.calls,
            .wall_ns = timed ? max64(region.time.wall_ns - known_or(region.open_ns, 0), 0) : 0,
            .min_ns = timed ? region.min_ns : UNKNOWN,
            .max_ns = timed ? region.max_ns : UNKNOWN,
            .open = region.open > 0,
        };
    }
    return 0;
}

int sjp_gptl_paths(const char *name, gptl_paths *paths)
{
    int result = runtime_enter();
    if (result < 0)
        return runtime_refusal(result);

    const struct timer *timer = timer_find(name);
    result = timer ? add_marked_paths(timer, paths) : 0;
    for (sj_timer handle = 1; !name && result == 0 && (timer = timer_of_handle(handle)); handle++)
        result = add_marked_paths(timer, paths);
    runtime_leave();
    return result;
}

/*
 * Only its own thread may write a region's record. So a reset is noted with its time, readers take
 * older records for zero, and each thread clears its own at its next edge.
 */
static void reset(struct timer *timer)
{
    ticks_prepare();
    struct name_record *record = timer ? timer_record(timer) : NULL;
    runtime_lock();
    int64_t now = ticks_now();
    STORE(*(timer ? &timer->reset_at : &runtime.reset_at), now);
    if (record || !timer)
        STORE(*(record ? &record->reset_at : &runtime.segment.header->reset_at), now);
    __atomic_fetch_add(&runtime.resets, 1, __ATOMIC_SEQ_CST);
    for (struct thread_state *thread = runtime.threads; thread; thread = thread->next)
        __atomic_store_n(&thread->ledger.quiet_ticks, 0, __ATOMIC_SEQ_CST);
    runtime_unlock();

    /* Counters cannot be read for a past instant, so this thread does not wait for its next edge.
     */
    if (local.self && local.self->events && local.self->ledger.open)
        edge_pass(local.self, edge_catch_up(local.self, ticks_now(), false));
}

int sj_reset(const char *name)
{
    int result = runtime_enter();
    if (result < 0)
        return runtime_refusal(result);
    struct timer *timer = timer_find(name);
    if (timer)
        reset(timer);
    runtime_leave();
    if (!name)
        return -EINVAL;
    return timer ? 0 : -ENOENT;
}

int sj_reset_all(void)
{
    int result = runtime_enter();
    if (result < 0)
        return runtime_refusal(result);
    reset(NULL);
    runtime_leave();
    return 0;
}
