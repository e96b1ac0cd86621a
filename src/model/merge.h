/* Profiles put together, and cut down. */
#pragma once

#include "model/profile.h"

/* Appends every record of `other`. Instants then count from the earlier of the two starts. */
void profile_merge(struct profile *profile, const struct profile *other);

/* The steps of a merge. Makes room in time for `other`, and returns what its instants must gain. */
int64_t profile_align(struct profile *profile, const struct profile *other);

/* Appends another profile's record. By list, `moves` has the new index of each it may refer to. */
bool profile_adopt(struct profile *profile, enum list list, const void *theirs,
                   int64_t *const *moves, int64_t shift_ns);

void profile_merge_notices(struct profile *profile, const struct profile *other);

/*
 * Keeps the records of `list` whose entry in `keep` is true. A record that refers to a removed one
 * goes too, except that a process outlives its parent.
 */
void profile_keep(struct profile *profile, enum list list, const bool *keep);

/* Puts the records of `list` in the order of `order`, which holds each old index once. */
void profile_reorder(struct profile *profile, enum list list, const size_t *order);

/* The records of a list, by the record that one of their references names. */
struct children {
    int64_t *first; /* By the index referred to; UNKNOWN if none refers to it. */
    int64_t *next;  /* By the index in the list. */
};

/* False without memory. */
bool children_index(struct children *children, const struct profile *profile, enum list list,
                    const struct field *reference);
void children_free(struct children *children);
