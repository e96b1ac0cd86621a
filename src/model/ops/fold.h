/*
 * Merging more recordings than would fit in memory side by side.
 *
 * A folded profile has one process for each program, one thread for each name and start function in
 * it, and for each of those one region for each call path and one sample for each stack, all
 * holding sums. Each recording keeps its run, its bottlenecks, and in `rank_regions` its time in
 * each path.
 */
#pragma once

#include "base/map.h"
#include "model/profile.h"

/* Set `profile`, which is empty, and zero the rest. */
struct merger {
    struct profile *profile;
    size_t budget_bytes; /* For regions, samples and intervals, past which the profile is folded. 0
                            is no limit. */
    size_t bytes;
    bool folded;
    struct map seen[7]; /* Processes, threads, regions, their counters, samples of both kinds, MPI
                           calls. */
};

void merger_add(struct merger *merger, const struct profile *other);

/* Completes the profile, and frees the rest. */
void merger_finish(struct merger *merger);
