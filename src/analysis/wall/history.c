#include "analysis/wall/history.h"

#include <assert.h>
#include <string.h>

/* A parent learns of one child's end, and kills another, within this. */
#define KILLING_NS (20 * NS_PER_MS)

size_t spans_coarsen(struct span *spans, size_t count, int64_t grid_ns, uint32_t *latest,
                     size_t actors)
{
    assert(grid_ns > 0);
    memset(latest, 0xff, actors * sizeof(*latest));

    /* Of an actor's spans that start between two grid points, the last is the one at the second. */
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct span span = spans[i];
        span.start_ns = (span.start_ns + grid_ns - 1) / grid_ns * grid_ns;
        uint32_t *last = &latest[span.actor];
        if (*last == NOBODY || spans[*last].start_ns != span.start_ns)
            *last = (uint32_t)kept++;
        spans[*last] = span;
    }

    memset(latest, 0xff, actors * sizeof(*latest));
    count = kept;
    kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t *last = &latest[spans[i].actor];
        if (*last == NOBODY ? spans[i].activity == NOBODY : spans_agree(&spans[*last], &spans[i]))
            continue;
        *last = (uint32_t)kept;
        spans[kept++] = spans[i];
    }
    return kept;
}

/* A thread runs for a while before its first CPU sample comes. That stands for the time before. */
static void fill_in_running_stacks(struct history *history)
{
    uint32_t *later = profile_calloc(history->profile, history->actors.count, sizeof(*later));
    for (size_t i = history->spans.count; later && i-- > 0;) {
        struct span *span = &history->spans.items[i];
        if (span->activity == NOBODY)
            continue;
        const struct activity *activity = &history->activities.items[span->activity];
        if (activity->state != STATE_RUN || activity->cause != CAUSE_NONE)
            continue;

        if (known(activity->sample.stack))
            later[span->actor] = span->activity + 1;
        else if (later[span->actor])
            span->activity = later[span->actor] - 1;
    }
    free(later);
}

/*
 * A child that was killed just as a sibling had ended was most likely killed for that reason, as a
 * watchdog is. Then it is the sibling that the parent had been waiting for.
 */
static void pass_over_killed_children(struct history *history)
{
    struct map finishers = {0}; /* By parent, and instant in units of KILLING_NS. */
    int64_t *ends_ns = profile_calloc(history->profile, history->actors.count, sizeof(*ends_ns));
    if (!ends_ns)
        return;
    FOR_EACH(span, &history->spans) {
        uint32_t parent = history->actors.items[span->actor].parent;
        if (span->activity != NOBODY || parent == NOBODY)
            continue;
        ends_ns[span->actor] = span->start_ns;
        int64_t *finisher = known(history_process(history, span->actor)->signal)
                                ? NULL
                                : map_at(&finishers, parent, span->start_ns / KILLING_NS);
        if (finisher)
            *finisher = span->actor;
    }

    FOR_EACH(span, &history->spans) {
        if (span->link != LINK_RELEASER || !known(history_process(history, span->peer)->signal))
            continue;
        uint32_t parent = history->actors.items[span->peer].parent;
        int64_t killed_ns = ends_ns[span->peer];
        int64_t since_ns = max64(killed_ns - KILLING_NS, span->start_ns);
        for (int64_t unit = since_ns / KILLING_NS; unit <= killed_ns / KILLING_NS; unit++) {
            int64_t sibling = map_get(&finishers, parent, unit);
            if (known(sibling) && ends_ns[sibling] > since_ns && ends_ns[sibling] <= killed_ns)
                span->peer = (uint32_t)sibling;
        }
    }
    map_free(&finishers);
    free(ends_ns);
}

/* A thread that was found runnable, but never on a CPU, is taken to be as it mostly was. */
static void tell_queued_from_running(struct history *history)
{
    struct profile *profile = history->profile;
    FOR_EACH(activity, &history->activities) {
        const struct breakdown *time = &profile->threads.items[activity->sample.thread].time;
        if (activity->state != STATE_RUN || known(activity->sample.stack) ||
            activity->sample.wall_ns ||
            breakdown_part(time, STATE_READY) <= breakdown_part(time, STATE_RUN))
            continue;
        activity->state = STATE_READY;
        activity->sample.state = profile_text(profile, state_styles[STATE_READY].name);
    }
}

void history_conclude(struct history *history)
{
    static void (*const steps[])(struct history *) = {
        fill_in_running_stacks, tell_queued_from_running, pass_over_killed_children,
        history_mark_parallel,  history_mark_idle,        history_walk,
        history_fit_path,       history_add_bottlenecks,  history_add_intervals,
        history_add_samples,    history_add_lock_rows,
    };
    for (size_t i = 0; i < COUNT_OF(steps) && !history->profile->out_of_memory; i++)
        steps[i](history);

    ARRAY_FREE(&history->actors);
    ARRAY_FREE(&history->activities);
    ARRAY_FREE(&history->spans);
    ARRAY_FREE(&history->waiters);
    free(history->span_charged_ns);
}
