#include "model/ops/ranks.h"

/* Hosts' clocks differ, and a launcher starts its ranks one after another. */
#define START_SLACK_NS (10 * NS_PER_S)

static void list_range(struct rank_list *list, int64_t first, int64_t last)
{
    if (first > last)
        return;
    list->count = add_known(list->count, last - first + 1);
    if (list->range_count < LISTED_RANGES)
        list->ranges[list->range_count] = (struct rank_range){first, last};
    list->range_count++;
}

static bool is_rank(const struct run *run)
{
    return run->rank >= 0 && run->rank <= INT32_MAX;
}

static bool ended_before(const struct run *run, const struct run *other)
{
    return known(run->started_unix_ns) && known(run->elapsed_ns) && known(other->started_unix_ns) &&
           add_known(add_known(run->started_unix_ns, run->elapsed_ns), START_SLACK_NS) <
               other->started_unix_ns;
}

static bool is_same_job(const struct run *a, const struct run *b)
{
    if (!is_rank(b) || a->job != b->job || a->ranks != b->ranks)
        return false;
    return a->job || !(ended_before(a, b) || ended_before(b, a));
}

static int compare_runs(const void *left, const void *right)
{
    return compare64(((const struct run *)left)->rank, ((const struct run *)right)->rank);
}

/* `runs` is sorted by rank, and `first` has the lowest. */
static void find_strangers(struct rank_faults *faults, const struct run *runs, size_t count,
                           const struct run *first)
{
    faults->lowest_rank = first->rank;
    faults->unranked = first - runs;
    for (size_t i = faults->unranked; i < count; i++) {
        if (is_same_job(first, &runs[i]) || !is_rank(&runs[i]))
            continue;
        int64_t low = runs[i].rank;
        while (i + 1 < count && runs[i + 1].rank <= runs[i].rank + 1 &&
               !is_same_job(first, &runs[i + 1]))
            i++;
        list_range(&faults->strangers, low, runs[i].rank);
    }
}

static void find_gaps(struct rank_faults *faults, const struct run *first, const struct run *end)
{
    int64_t expected = 0;
    for (const struct run *run = first; run < end && is_rank(run); run++) {
        list_range(&faults->missing, expected, run->rank - 1);
        if (run->rank < expected && (run + 1 == end || run[1].rank != run->rank))
            list_range(&faults->repeated, run->rank, run->rank);
        expected = run->rank + 1;
    }
    faults->size = clamp64(first->ranks, expected, INT32_MAX);
    list_range(&faults->missing, expected, faults->size - 1);
}

struct rank_faults profile_check_ranks(struct profile *profile)
{
    struct rank_faults faults = {0};
    size_t count = profile->runs.count;
    struct run *runs = profile_calloc(profile, count, sizeof(*runs));
    if (!runs)
        return faults;

    for (size_t i = 0; i < count; i++)
        runs[i] = profile->runs.items[i];
    qsort(runs, count, sizeof(*runs), compare_runs);
    const struct run *first = runs;
    while (first < runs + count && !is_rank(first))
        first++;
    if (first < runs + count) {
        find_strangers(&faults, runs, count, first);
        find_gaps(&faults, first, runs + count);
    }
    free(runs);
    return faults;
}
