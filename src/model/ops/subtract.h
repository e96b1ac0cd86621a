/* What happened between two profiles of one run. */
#pragma once

#include "model/profile.h"

/*
 * Leaves in `later` what was added since `earlier`. Minima, maxima and slowest calls cannot be
 * taken apart, so they become unknown. Bottlenecks go, as do threads that ended before, and locks
 * and wall samples that have not grown.
 */
void profile_subtract(struct profile *later, const struct profile *earlier);
