/* Each thread's states over time, for timelines. */
#include "analysis/wall/history.h"

enum {
    INTERVAL_LIMIT = 10000
};

/* A timeline tells waits apart, but has no room for each function that ran between them. */
static bool look_alike(const struct history *history, const struct span *a, const struct span *b)
{
    if (a->activity == NOBODY || b->activity == NOBODY)
        return a->activity == b->activity;
    const struct activity *first = &history->activities.items[a->activity];
    const struct activity *second = &history->activities.items[b->activity];
    if (first->state != second->state || first->sample.thread != second->sample.thread)
        return false;
    return first == second || first->state == STATE_RUN ||
           (first->state == STATE_READY && first->cause == second->cause);
}

/* With the walk done, a span's link is free to say whether it was on the critical path. */
static void mark_critical(struct history *history)
{
    int64_t *ends_ns = profile_calloc(history->profile, history->actors.count, sizeof(*ends_ns));
    for (size_t i = 0; ends_ns && i < history->actors.count; i++)
        ends_ns[i] = history->end_ns;
    for (size_t i = history->spans.count; ends_ns && i-- > 0;) {
        struct span *span = &history->spans.items[i];
        span->link = history->span_charged_ns[i] > (ends_ns[span->actor] - span->start_ns) / 2;
        span->peer = NOBODY;
        ends_ns[span->actor] = span->start_ns;
    }
    free(ends_ns);
}

static void join_alike(struct history *history, uint32_t *latest)
{
    struct span *spans = history->spans.items;
    FOR_EACH(span, &history->spans) {
        uint32_t *last = &latest[span->actor];
        if (*last && look_alike(history, &spans[*last - 1], span))
            span->activity = spans[*last - 1].activity;
        *last = (uint32_t)(span - spans) + 1;
    }
}

static void add_interval(struct history *history, const struct span *span, int64_t end_ns)
{
    const struct activity *activity = &history->activities.items[span->activity];
    const struct wall_sample *sample = &activity->sample;
    struct interval *interval = PROFILE_ADD(history->profile, intervals);
    bool waits = activity->state != STATE_RUN && activity->state != STATE_READY;
    /* A span begins at the poll before the one that found it, perhaps before its thread did. */
    int64_t start_ns =
        clamp64(history->profile->threads.items[sample->thread].start_ns, span->start_ns, end_ns);
    if (interval)
        *interval = (struct interval){
            .thread = sample->thread,
            .start_ns = start_ns,
            .duration_ns = end_ns - start_ns,
            .state = sample->state,
            .cause = sample->cause,
            .object = sample->object,
            .stack = waits ? sample->stack : UNKNOWN,
            .idle = sample->idle,
            .critical = span->link,
        };
}

void history_add_intervals(struct history *history)
{
    size_t actors = history->actors.count;
    uint32_t *latest = profile_calloc(history->profile, actors, sizeof(*latest));
    int64_t *ends_ns = profile_calloc(history->profile, history->spans.count, sizeof(*ends_ns));
    if (!latest || !ends_ns || !history->spans.count)
        goto done;
    mark_critical(history);
    join_alike(history, latest);

    struct span *spans = history->spans.items;
    size_t count = spans_coarsen(spans, history->spans.count, 1, latest, actors);
    int64_t grid_ns = history->end_ns / INTERVAL_LIMIT + 1;
    for (; count > INTERVAL_LIMIT + 2 * actors && grid_ns < history->end_ns; grid_ns *= 2)
        count = spans_coarsen(spans, count, grid_ns, latest, actors);

    for (size_t i = count; i-- > 0;) {
        uint32_t *next = &latest[spans[i].actor];
        ends_ns[i] = *next == i ? history->end_ns : min64(spans[*next].start_ns, history->end_ns);
        *next = (uint32_t)i;
    }
    for (size_t i = 0; i < count; i++) {
        if (spans[i].activity != NOBODY && ends_ns[i] > spans[i].start_ns)
            add_interval(history, &spans[i], ends_ns[i]);
    }
done:
    free(ends_ns);
    free(latest);
}
