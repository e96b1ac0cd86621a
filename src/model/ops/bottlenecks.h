/* The bottlenecks of merged runs. */
#pragma once

#include "model/profile.h"

/*
 * Makes one list of those of several runs, such as the ranks of a job. Each run counts by its
 * length, and together they come to the longest, which is the merged profile's elapsed time.
 */
void profile_combine_bottlenecks(struct profile *profile);
