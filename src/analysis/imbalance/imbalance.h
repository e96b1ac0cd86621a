/*
 * How unevenly a region's time is spread over the ranks of a job, or the threads of a process.
 *
 * A rank that never entered a region counts as zero, since it waits for those that did. Of threads,
 * which have different jobs, only those that entered it count. A rank's time is that of its slowest
 * thread, since that is how long the rank is held up. The time lost is the maximum less the mean:
 * what the slowest would save if the work were shared out evenly.
 */
#pragma once

#include "model/profile.h"

/* Fills `imbalance` and `step_imbalance` anew: parents before children, in the regions' order. */
void profile_find_imbalance(struct profile *profile);

/* Adds a row for a job of `ranks`. If some are not in the spread, `absent_rank` is one of them. */
void profile_add_rank_imbalance(struct profile *profile, int64_t region,
                                const struct spread *spread, int64_t ranks, int64_t absent_rank);

struct paths;
void profile_find_step_imbalance(struct profile *profile, const struct paths *paths);
