#include "model/ops/ranks.h"

#include "base/number.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

/* Hosts' clocks differ, and a launcher starts its ranks one after another. */
#define START_SLACK_NS (10 * NS_PER_S)

enum {
    LISTED_RANGES = 8
};

/* Such as "2, 5-9". */
struct rank_list {
    int64_t count;
    int ranges;
    char text[(LISTED_RANGES + 1) * 2 * sizeof(struct figure)];
};

static void list_range(struct rank_list *list, int64_t first, int64_t last)
{
    if (first > last)
        return;
    list->count = add_known(list->count, last - first + 1);
    if (list->ranges > LISTED_RANGES)
        return;
    char *end = stpcpy(list->text + strlen(list->text), list->ranges ? ", " : "");
    if (list->ranges++ == LISTED_RANGES) {
        stpcpy(end, "...");
        return;
    }
    end = stpcpy(end, format_integer(first).text);
    if (last > first)
        stpcpy(stpcpy(end, "-"), format_integer(last).text);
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
static void warn_of_strangers(struct profile *profile, const struct run *runs, size_t count,
                              const struct run *first)
{
    struct rank_list strangers = {0};
    int64_t unranked = first - runs;
    for (size_t i = unranked; i < count; i++) {
        if (is_same_job(first, &runs[i]) || !is_rank(&runs[i]))
            continue;
        int64_t low = runs[i].rank;
        while (i + 1 < count && runs[i + 1].rank <= runs[i].rank + 1 &&
               !is_same_job(first, &runs[i + 1]))
            i++;
        list_range(&strangers, low, runs[i].rank);
    }
    if (strangers.count)
        profile_warn(profile,
                     "these recordings are from different jobs: %s %s did not run with rank %s; "
                     "leave out files that an earlier job left behind",
                     plural(strangers.count, "rank", "ranks"), strangers.text,
                     format_integer(first->rank).text);
    if (unranked)
        profile_warn(profile, "these recordings are from different jobs: %s of them %s no rank",
                     format_count(unranked).text, plural(unranked, "has", "have"));
}

static void warn_of_gaps(struct profile *profile, const struct run *first, const struct run *end)
{
    struct rank_list missing = {0};
    struct rank_list repeated = {0};
    int64_t expected = 0;
    for (const struct run *run = first; run < end && is_rank(run); run++) {
        list_range(&missing, expected, run->rank - 1);
        if (run->rank < expected && (run + 1 == end || run[1].rank != run->rank))
            list_range(&repeated, run->rank, run->rank);
        expected = run->rank + 1;
    }
    int64_t size = clamp64(first->ranks, expected, INT32_MAX);
    list_range(&missing, expected, size - 1);
    if (missing.count)
        profile_warn(profile, "%s of %s ranks %s missing: %s", format_count(missing.count).text,
                     format_count(size).text, plural(missing.count, "is", "are"), missing.text);
    if (repeated.count)
        profile_warn(profile, "there is more than one recording of %s %s, and each is counted",
                     plural(repeated.count, "rank", "ranks"), repeated.text);
}

void profile_check_ranks(struct profile *profile)
{
    size_t count = profile->runs.count;
    struct run *runs = profile_calloc(profile, count, sizeof(*runs));
    if (!runs)
        return;

    for (size_t i = 0; i < count; i++)
        runs[i] = profile->runs.items[i];
    qsort(runs, count, sizeof(*runs), compare_runs);
    const struct run *first = runs;
    while (first < runs + count && !is_rank(first))
        first++;
    if (first < runs + count) {
        warn_of_strangers(profile, runs, count, first);
        warn_of_gaps(profile, first, runs + count);
    }
    free(runs);
}
