/*
 * Imbalance over ranks, step by step, from the timeline. When a different rank is slow in each
 * step, the totals are even and yet every step waits.
 *
 * A step is one call of the outermost repeated region that all ranks call equally often, or of one
 * inside it in which they are seen to keep pace. Only durations are compared, so the hosts' clocks
 * need not agree.
 */
#pragma once

#include "base/macros.h"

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

struct profile;
struct paths;

/* Fills the profile's `step_imbalance` anew, parents before children. */
void profile_find_step_imbalance(struct profile *profile, const struct paths *paths);
