/*
 * How unevenly a region's time is spread over the ranks of a job, or the threads of a process.
 *
 * Only those that entered a region count. A rank's time is that of its slowest thread, since that
 * is how long the rank is held up. The time lost is the maximum less the mean: what the slowest
 * would save if the work were shared out evenly.
 */
#pragma once

#include "base/macros.h"

#define OVER_RANKS "ranks"
#define OVER_THREADS "threads"

/* One call path. Over threads, it describes the process that lost most. */
struct imbalance {
    int64_t region; /* One of the regions with that path. */
    const char *over;
    int64_t rank; /* Over threads: their process's. */
    int64_t count;
    int64_t calls;
    int64_t min_ns;
    int64_t mean_ns;
    int64_t max_ns;
    int64_t min_at; /* A rank or a tid, as is the next. */
    int64_t max_at;
    int64_t lost_ns;
    int64_t in_step; /* Whether they are known to wait for each other: ranks, or an OpenMP team. */
};

/* Times that can be summed in any order. A zeroed one is empty. */
struct spread {
    int64_t count;
    int64_t calls;
    int64_t wall_ns;
    int64_t min_ns;
    int64_t max_ns;
    int64_t min_at;
    int64_t max_at;
};

/* One process's threads in one call path. It is what a folded profile keeps of each rank. */
struct rank_region {
    int64_t region;
    int64_t run;
    int64_t rank;
    int64_t in_step;
    struct spread threads;
};

static inline struct spread spread_of_one(int64_t calls, int64_t ns, int64_t at)
{
    return (struct spread){1, calls, ns, ns, ns, at, at};
}

/* Other losses are sums over the ranks, so this is what an imbalance is ranked by. */
static inline int64_t lost_by_all(int64_t lost_ns, int64_t ranks)
{
    int64_t ns;
    if (lost_ns <= 0 || ranks <= 0)
        return 0;
    return __builtin_mul_overflow(lost_ns, ranks, &ns) ? INT64_MAX : ns;
}

/* Ties go to the lowest rank or tid. */
void spread_add(struct spread *sum, const struct spread *other);

struct profile;

/* Adds a row. `over` is OVER_RANKS or OVER_THREADS. NULL without memory. */
struct imbalance *profile_add_imbalance(struct profile *profile, int64_t region, const char *over,
                                        const struct spread *spread);

/* Fills the profile's `imbalance` anew: parents before children, in the order of its regions. */
void profile_find_imbalance(struct profile *profile);

bool imbalance_is_over_ranks(const struct imbalance *imbalance);
