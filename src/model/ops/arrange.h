/* A list's records removed, reordered or indexed, with every reference to them kept true. */
#pragma once

#include "model/profile.h"

/*
 * Keeps the records of `list` whose entry in `keep` is true. A record that refers to a removed one
 * goes too, except that a process outlives its parent.
 */
void profile_keep(struct profile *profile, enum list list, const bool *keep);

/* Removes the stacks and frames that no record has. */
void profile_drop_unused_stacks(struct profile *profile);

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
