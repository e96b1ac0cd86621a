#include "segment/decode.h"

#include "segment/image.h"

#define INSTRUMENT_STATES (1U << STATE_SPIN | 1U << STATE_LOCK | 1U << STATE_GC)

struct timescale timescale_between(struct clock_anchor first, struct clock_anchor latest)
{
    struct timescale scale = {{sane(first.ticks), sane(first.ns)}, 1};
    if (first.ticks && clock_was_suspended(sane(first.suspended_ns), sane(latest.suspended_ns))) {
        scale.ns_per_tick = clock_counter_rate();
        scale.resumed = (struct clock_anchor){sane(latest.ticks), sane(latest.ns)};
        return scale;
    }

    if (first.ticks && sane(latest.ticks) > scale.anchor.ticks && sane(latest.ns) > scale.anchor.ns)
        scale.ns_per_tick = (double)(sane(latest.ns) - scale.anchor.ns) /
                            (double)(sane(latest.ticks) - scale.anchor.ticks);
    return scale;
}

int64_t timescale_duration_ns(const struct timescale *scale, int64_t ticks)
{
    double ns = (double)sane(ticks) * scale->ns_per_tick + 0.5;
    return ns < (double)sane(INT64_MAX) ? (int64_t)ns : sane(INT64_MAX);
}

static int64_t instant_from(const struct timescale *scale, struct clock_anchor anchor,
                            int64_t ticks)
{
    int64_t since = sane(ticks) - anchor.ticks;
    if (since < 0)
        return sane(anchor.ns - timescale_duration_ns(scale, -since));
    return sane(anchor.ns + timescale_duration_ns(scale, since));
}

int64_t timescale_instant_ns(const struct timescale *scale, int64_t ticks)
{
    int64_t ns = instant_from(scale, scale->anchor, ticks);
    /* Read as if there had been no suspend, a tick from after one falls outside the two anchors. */
    if (scale->resumed.ns && (ns < scale->anchor.ns || ns > scale->resumed.ns))
        ns = clamp64(instant_from(scale, scale->resumed, ticks), scale->anchor.ns,
                     scale->resumed.ns);
    return ns;
}

static void decode_calls(const struct region_record *record, const struct region_context *context,
                         struct region *region)
{
    const struct timescale *scale = context->scale;
    int64_t ticks = sane(region_record_is_open(record) ? ~record->ticks : record->ticks);
    region->recursive_calls = sane(record->recursive_calls);
    region->calls = sane(record->calls) + region->recursive_calls;
    region->open = sane(record->abandoned_calls);
    region->time.wall_ns = timescale_duration_ns(scale, ticks);
    region->self_ns =
        timescale_duration_ns(scale, record->is_base ? record->own_self_ticks : record->self_ticks);
    if (record->calls <= 0)
        return;

    region->max_ns = timescale_duration_ns(scale, record->max_ticks);
    region->min_ns = min64(timescale_duration_ns(scale, record->min_ticks), region->max_ns);
    int64_t finished_ns = timescale_duration_ns(scale, ticks - sane(record->abandoned_ticks));
    region->mean_ns = clamp64(finished_ns / record->calls, region->min_ns, region->max_ns);
    region->slowest_call = sane(record->slowest_call);
    region->slowest_start_ns =
        timescale_instant_ns(scale, record->slowest_start) - context->epoch_ns;
}

static void add_open_call(const struct region_record *record, const struct region_context *context,
                          struct region *region)
{
    int64_t start_ns =
        timescale_instant_ns(context->scale, max64(record->start, context->reset_at));
    int64_t open_ns = max64(context->end_ns - start_ns, 0);
    int64_t tail_ns = max64(context->end_ns - context->last_edge_ns, 1);
    region->open += 1 + sane(record->recursion);
    region->open_ns = open_ns;
    region->time.wall_ns += open_ns;
    if (context->innermost)
        region->self_ns += min64(open_ns, tail_ns);
    for (int state = 0; state < STATE_COUNT; state++) {
        if (known(region->time.state_ns[state]))
            region->time.state_ns[state] +=
                (int64_t)((__int128)context->tail_ns[state] * min64(open_ns, tail_ns) / tail_ns);
    }
}

void region_decode(const struct region_record *record, const struct region_context *context,
                   struct region *region)
{
    static const struct region_record nothing;
    bool current = record->reset_at >= context->reset_at;
    const struct region_record *finished = current ? record : &nothing;
    decode_calls(finished, context, region);
    for (int state = 0; state < STATE_COUNT; state++) {
        if (context->measured_states & 1U << state)
            region->time.state_ns[state] = sane(finished->state_ns[state]);
    }

    if (region_record_is_open(record))
        add_open_call(record, context, region);
    breakdown_balance(&region->time, STATE_RUN);
    region->self_ns = min64(region->self_ns, region->time.wall_ns);
}

bool region_decode_buckets(const struct buckets_record *record, const struct timescale *scale,
                           struct region *region, struct pool *pool)
{
    bool added = true;
    for (unsigned column = 0; column < BUCKETS_PER_ROW && record->row < BUCKET_ROWS; column++) {
        if (record->counts[column] <= 0)
            continue;
        int64_t ns =
            timescale_duration_ns(scale, bucket_middle((struct bucket){record->row, column}));
        added &= histogram_add(&region->histogram, pool, ns, record->counts[column]);
    }
    return added;
}

struct task_sample sample_since(const struct task_sample *later, const struct task_sample *earlier)
{
    struct task_sample to = sane_sample(later);
    struct task_sample from = sane_sample(earlier);
    return (struct task_sample){
        .at_ns = max64(to.at_ns - from.at_ns, 0),
        .cpu_ns = known(to.cpu_ns) ? max64(to.cpu_ns - known_or(from.cpu_ns, 0), 0) : UNKNOWN,
        .ready_ns =
            known(to.ready_ns) ? max64(to.ready_ns - known_or(from.ready_ns, 0), 0) : UNKNOWN,
    };
}

void region_context_add_tail(struct region_context *context, const struct thread_record *thread,
                             const struct task_sample *sample)
{
    struct task_sample spent = sample_since(sample, &thread->settled);
    context->tail_ns[STATE_GC] = sane(thread->stopped_ns);
    if (!known(spent.cpu_ns))
        return;
    int64_t stopped_off_ns = max64(sane(thread->stopped_ns) - sane(thread->stopped_cpu_ns), 0);
    int64_t off_ns = clamp64(spent.at_ns - spent.cpu_ns - stopped_off_ns, 0,
                             context->end_ns - context->last_edge_ns);
    context->tail_ns[STATE_READY] = min64(known_or(spent.ready_ns, 0), off_ns);
    context->tail_ns[STATE_SLEEP] = off_ns - context->tail_ns[STATE_READY];
}

unsigned thread_measured_states(const struct task_sample *sample, unsigned instruments)
{
    return 1U << STATE_RUN | (instruments & INSTRUMENT_STATES) |
           (unsigned)known(sample->cpu_ns) << STATE_SLEEP |
           (unsigned)known(sample->ready_ns) << STATE_READY;
}

struct breakdown thread_breakdown(const struct task_sample *spent, const struct claims *claims,
                                  unsigned instruments)
{
    static const struct claims none;
    claims = claims ? claims : &none;
    struct breakdown time = breakdown_unknown();
    time.wall_ns = spent->at_ns;
    for (int state = 0; state < STATE_COUNT; state++) {
        if (instruments & INSTRUMENT_STATES & 1U << state)
            time.state_ns[state] = sane(claims->state_ns[state]);
    }

    if (known(spent->ready_ns))
        time.state_ns[STATE_READY] = spent->ready_ns - sane(claims->ready_ns);
    if (known(spent->cpu_ns))
        time.state_ns[STATE_RUN] = spent->cpu_ns - sane(claims->cpu_ns);

    /* A thread that a collector stops may sit in a run queue all the while, and that is gc. */
    if (breakdown_part(&time, STATE_GC) && known(spent->ready_ns)) {
        int64_t left_ns = time.wall_ns;
        for (int state = STATE_RUN; state <= STATE_GC; state++)
            left_ns -= breakdown_part(&time, state);
        time.state_ns[STATE_READY] = min64(time.state_ns[STATE_READY], left_ns);
    }
    breakdown_balance(&time, STATE_SLEEP);
    return time;
}
