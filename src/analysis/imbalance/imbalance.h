/*
 * How unevenly a region's time is spread over the ranks of a job, or the threads of a process.
 *
 * Only those that entered a region count. A rank's time is that of its slowest thread, since that
 * is how long the rank is held up. The time lost is the maximum less the mean: what the slowest
 * would save if the work were shared out evenly.
 */
#pragma once

#include "model/profile.h"

/* Fills `imbalance` and `step_imbalance` anew: parents before children, in the regions' order. */
void profile_find_imbalance(struct profile *profile);

/* Adds a row. `over` is OVER_RANKS or OVER_THREADS. NULL without memory. */
struct imbalance *profile_add_imbalance(struct profile *profile, int64_t region, const char *over,
                                        const struct spread *spread);

struct paths;
void profile_find_step_imbalance(struct profile *profile, const struct paths *paths);
