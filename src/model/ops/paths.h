/* A profile's call paths, whichever process and thread took them. */
#pragma once

#include "model/profile.h"

struct paths {
    /* Each has only a name and a parent, which is a path too. */
    ARRAY(struct region) tree;
    ARRAY(int64_t) first; /* By path: the first region that has it. */
    int64_t *of_region;
    /* Of the processes that are not folded; `region` is an index into the profile's. */
    ARRAY(struct rank_region) shares;
};

/* False without memory; free it either way. */
bool paths_build(struct paths *paths, const struct profile *profile);
void paths_free(struct paths *paths);
