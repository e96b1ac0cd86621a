#include "analysis/collection_summary.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_TREND_POINTS = 3,
    SURE_ERRORS = 3,     /* A slope counts once it is this many standard errors from none... */
    NOTABLE_PERCENT = 5, /* ...and has moved memory by this much. */
};

static const struct collection_totals no_totals = {0,       0,       UNKNOWN, UNKNOWN,
                                                   UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};

static void add_to_totals(struct collection_totals *totals, const struct collection *collection)
{
    totals->count++;
    totals->untimed += !known(collection->pause_ns);
    totals->pauses = add_known(totals->pauses, collection->pauses);
    totals->pause_ns = add_known(totals->pause_ns, collection->pause_ns);
    totals->max_pause_ns =
        max64(totals->max_pause_ns,
              collection->pauses == 1 ? collection->pause_ns : collection->max_pause_ns);
    totals->stalls = add_known(totals->stalls, collection->stalls);
    totals->stall_ns = add_known(totals->stall_ns, collection->stall_ns);
    bool cpu_known = known(collection->cpu_ns) && (totals->count == 1 || known(totals->cpu_ns));
    totals->cpu_ns = cpu_known ? add_known(totals->cpu_ns, collection->cpu_ns) : UNKNOWN;
}

static bool add_pauses(struct collection_summary *summary, const struct collection *collection)
{
    struct histogram *pauses = &summary->pauses;
    if (collection->pause_histogram.count)
        return histogram_merge(pauses, &summary->pool, &collection->pause_histogram);
    if (collection->pause_ns < 0)
        return true;
    if (collection->pauses <= 1)
        return histogram_add(pauses, &summary->pool, collection->pause_ns, 1);
    /* Only their sum and perhaps the longest are known, so the rest count as equal. */
    int64_t longest = collection->max_pause_ns >= 0;
    int64_t others = collection->pauses - longest;
    int64_t others_ns = collection->pause_ns - max64(collection->max_pause_ns, 0);
    summary->percentiles_estimated |= others > 1;
    return histogram_add(pauses, &summary->pool, collection->max_pause_ns, longest) &&
           histogram_add(pauses, &summary->pool, others_ns / others, others);
}

static void add_to_trend(struct memory_trend *trend, double x, int64_t bytes)
{
    if (!trend->count++) {
        trend->first_bytes = bytes;
        trend->first_x = x;
    }
    trend->last_bytes = bytes;
    trend->last_x = x;
    trend->peak_bytes = max64(trend->peak_bytes, bytes);
    double dx = x - trend->mean_x;
    double dy = (double)bytes - trend->mean_bytes;
    double weight = 1 / (double)trend->count;
    trend->mean_x += dx * weight;
    trend->mean_bytes += dy * weight;
    trend->xx += dx * dx * (1 - weight);
    trend->xy += dx * dy * (1 - weight);
    trend->yy += dy * dy * (1 - weight);
}

double memory_trend_slope(const struct memory_trend *trend)
{
    if (trend->count < FEWEST_TREND_POINTS || trend->xx <= 0)
        return NAN;
    double slope = trend->xy / trend->xx;
    double variance = (trend->yy - slope * trend->xy) / (double)(trend->count - 2) / trend->xx;
    double change = fabs(slope * (trend->last_x - trend->first_x));
    bool sure = slope * slope > SURE_ERRORS * SURE_ERRORS * variance;
    return sure && change * 100 > trend->mean_bytes * NOTABLE_PERCENT ? slope : 0;
}

static bool is_estimated(const struct collection *collection, const char *key)
{
    return collection->estimated && strstr(collection->estimated, key);
}

static void add_allocation(struct heap_summary *heap, const struct collection *collection)
{
    const struct collection *previous = heap->latest;
    if (!previous)
        return;
    int64_t bytes = collection->allocated_bytes;
    if (!known(bytes) && collection->used_before_bytes >= 0 && previous->used_bytes >= 0)
        bytes = max64(collection->used_before_bytes - previous->used_bytes, 0);
    if (!known(bytes))
        return;
    heap->allocated_bytes = add_known(heap->allocated_bytes, bytes);
    heap->allocation_estimated |= is_estimated(collection, "allocated_bytes");
    if (known(collection_instant(collection)) && known(collection_instant(previous)))
        heap->allocating_ns =
            add_known(heap->allocating_ns,
                      add_known(collection_instant(collection), -collection_instant(previous)));
}

static void add_to_heap(struct heap_summary *heap, const struct collection *collection)
{
    add_to_totals(&heap->totals, collection);
    add_allocation(heap, collection);
    heap->latest = collection;
    if (!heap->after_all.count)
        heap->timed = known(collection_instant(collection));
    int64_t x = heap->timed ? collection_instant(collection) : heap->totals.count;
    if (!known(collection->used_bytes) || !known(x))
        return;
    add_to_trend(&heap->after_all, (double)x, collection->used_bytes);
    if (collection->full == 1)
        add_to_trend(&heap->after_full, (double)x, collection->used_bytes);
}

static int64_t elapsed_of(const struct profile *profile, int64_t process)
{
    int64_t run_ns = profile->runs.count == 1 ? profile->runs.items[0].elapsed_ns : UNKNOWN;
    return known(process) ? known_or(profile->processes.items[process].elapsed_ns, run_ns) : run_ns;
}

static struct heap_summary *find_heap(struct collection_summary *summary, struct map *heaps,
                                      const struct profile *profile,
                                      const struct collection *collection)
{
    int64_t elapsed_ns = elapsed_of(profile, collection->process);
    int64_t index =
        ARRAY_INTERN(&summary->heaps, heaps, collection->process, (uintptr_t)collection->runtime,
                     {collection->process, collection->runtime, no_totals, elapsed_ns,
                      .allocated_bytes = UNKNOWN, .allocating_ns = UNKNOWN});

    /* A process with two runtimes lives only once. */
    int64_t *counted = map_at(heaps, collection->process, 1);
    if (counted && !known(*counted)) {
        *counted = true;
        summary->elapsed_ns = add_known(summary->elapsed_ns, elapsed_ns);
    }
    return counted && known(index) ? &summary->heaps.items[index] : NULL;
}

static int compare_causes(const void *left, const void *right)
{
    const struct cause_totals *a = left;
    const struct cause_totals *b = right;
    int order = compare64(b->totals.count, a->totals.count);
    return order ? order : strcmp(a->cause ? a->cause : "", b->cause ? b->cause : "");
}

static int compare_heaps(const void *left, const void *right)
{
    const struct heap_summary *a = left;
    const struct heap_summary *b = right;
    int order = compare64(b->totals.pause_ns, a->totals.pause_ns);
    return order ? order : compare64(a->process, b->process);
}

bool collection_summary_build(struct collection_summary *summary, const struct profile *profile)
{
    *summary = (struct collection_summary){.totals = no_totals, .elapsed_ns = UNKNOWN};
    struct map heaps = {0};
    struct map causes = {0};
    struct heap_summary *heap = NULL;
    bool built = true;
    FOR_EACH(collection, &profile->collections) {
        if (!heap || heap->process != collection->process || heap->runtime != collection->runtime)
            heap = find_heap(summary, &heaps, profile, collection);
        int64_t cause = ARRAY_INTERN(&summary->causes, &causes, (uintptr_t)collection->cause, 0,
                                     {collection->cause, no_totals});
        built = heap && known(cause) && add_pauses(summary, collection);
        if (!built)
            break;
        add_to_totals(&summary->totals, collection);
        add_to_totals(&summary->causes.items[cause].totals, collection);
        add_to_heap(heap, collection);
        summary->pauses_estimated |= is_estimated(collection, "pause_ns");
    }

    map_free(&heaps);
    map_free(&causes);
    ARRAY_SORT(&summary->causes, compare_causes);
    ARRAY_SORT(&summary->heaps, compare_heaps);
    return built;
}

void collection_summary_free(struct collection_summary *summary)
{
    ARRAY_FREE(&summary->causes);
    ARRAY_FREE(&summary->heaps);
    pool_free(&summary->pool);
}

int64_t collection_summary_percentile(const struct collection_summary *summary, double percent)
{
    int64_t ns = histogram_percentile(&summary->pauses, percent);
    if (!known(summary->totals.max_pause_ns) || !known(ns))
        return ns;
    /* The histogram's last point stands for the longest pause, which is known exactly. */
    bool last = ns == summary->pauses.points[summary->pauses.count - 1].ns;
    return last ? summary->totals.max_pause_ns : min64(ns, summary->totals.max_pause_ns);
}
