/* Overlapping wildcards name a file twice, and a copy or a merged recording repeats another's runs.
 */
#pragma once

#include "base/map.h"
#include "model/profile.h"

/*
 * Gives the index of the earlier file that holds all the runs of this one, or else `index`. Fails
 * if only some are new, since those cannot be told apart. `seen` begins empty.
 */
int64_t repeats_find(struct map *seen, const char *path, size_t index,
                     const struct profile *profile, struct error *error);
