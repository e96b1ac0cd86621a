/* How unevenly regions' times are spread over ranks and threads: see analysis/imbalance. */
#pragma once

#include "base/macros.h"

#define OVER_RANKS "ranks"
#define OVER_THREADS "threads"

/* One call path. Over threads, it describes the process that lost most. */
struct imbalance {
    int64_t region; /* One of the regions with that path. */
    const char *over;
    int64_t rank;  /* Over threads: their process's. */
    int64_t count; /* Of those that entered it. */
    int64_t calls;
    int64_t min_ns;
    int64_t mean_ns;
    int64_t max_ns;
    int64_t min_at; /* A rank or a tid, as is the next. */
    int64_t max_at;
    int64_t lost_ns;
    int64_t in_step; /* Whether they are known to wait for each other: ranks, or an OpenMP team. */
    int64_t absent; /* Ranks that never entered it, and count as zero. UNKNOWN if there are none. */
};

/* One call path. Times are sums over the steps that every rank's timeline still has. */
struct step_imbalance {
    int64_t region; /* One of the regions with that path. */
    int64_t step;   /* The region, itself or one above, whose calls are the steps. */
    int64_t ranks;
    int64_t steps;
    int64_t mean_ns;
    int64_t max_ns;        /* Of each step's slowest rank. */
    int64_t lost_ns;       /* The difference of those two. */
    int64_t hidden_ns;     /* What the ranks' totals do not show of it. */
    int64_t slowest_ranks; /* How many were the slowest at least once. */
    int64_t worst_step;
    int64_t worst_rank;
    int64_t waiting; /* Ranks come to it apart and leave together: its unevenness is an effect. */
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

/* Ties go to the lowest rank or tid. */
void spread_add(struct spread *sum, const struct spread *other);

bool imbalance_is_over_ranks(const struct imbalance *imbalance);
