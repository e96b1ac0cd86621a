#include "analysis/wall/history.h"

#include <assert.h>
#include <string.h>

void *history_allocate(const struct history *history, size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    history->profile->out_of_memory |= !memory;
    return memory;
}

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
    uint32_t *later = history_allocate(history, history->actors.count, sizeof(*later));
    for (size_t i = history->spans.count; later && i-- > 0;) {
        struct span *span = &history->spans.items[i];
        if (span->activity == NOBODY)
            continue;
        const struct activity *activity = &history->activities.items[span->activity];
        if (activity->state != STATE_RUN)
            continue;

        if (known(activity->sample.stack))
            later[span->actor] = span->activity + 1;
        else if (later[span->actor])
            span->activity = later[span->actor] - 1;
    }
    free(later);
}

void history_conclude(struct history *history)
{
    static void (*const steps[])(struct history *) = {
        fill_in_running_stacks,  history_mark_idle,     history_walk,
        history_add_bottlenecks, history_add_intervals, history_add_samples,
    };
    for (size_t i = 0; i < COUNT_OF(steps) && !history->profile->out_of_memory; i++)
        steps[i](history);

    ARRAY_FREE(&history->actors);
    ARRAY_FREE(&history->activities);
    ARRAY_FREE(&history->spans);
    ARRAY_FREE(&history->waiters);
    free(history->span_charged_ns);
}
