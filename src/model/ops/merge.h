/* Profiles put together. */
#pragma once

#include "model/profile.h"

/* Appends every record of `other`. Instants then count from the earlier of the two starts. */
void profile_merge(struct profile *profile, const struct profile *other);

/* The steps of a merge. Makes room in time for `other`, and returns what its instants must gain. */
int64_t profile_align(struct profile *profile, const struct profile *other);

/*
 * Adds another profile's record, and gives its index or UNKNOWN. Frames and stacks are interned. By
 * list, `moves` has the new index of each record that it may refer to.
 */
int64_t profile_adopt(struct profile *profile, enum list list, const void *theirs,
                      int64_t *const *moves, int64_t shift_ns);

void profile_merge_notices(struct profile *profile, const struct profile *other);
