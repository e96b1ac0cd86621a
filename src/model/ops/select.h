/* The part of a filter that chooses among samples, bottlenecks and intervals. */
#pragma once

#include "model/ops/filter.h"

/* `regions`, unless NULL, marks those whose samples may stay. Fails on what cannot match. */
int profile_select_samples(struct profile *profile, const struct filter *filter,
                           const bool *regions, struct error *error);
