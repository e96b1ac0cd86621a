/* Sorting regions so that they stay a tree. */
#pragma once

#include "model/profile.h"

#define SORT_KEYS \
    "first, name, calls, wall, self, min, mean, max, p50, p90, p99, or a state such as sleep"

bool sort_key_exists(const char *key);

/*
 * The indices of `regions` by thread, each parent followed by its children, siblings largest first
 * by `key`; with NULL or "first", in order of first use. To free; NULL without memory.
 */
size_t *regions_in_tree_order(const struct region *regions, size_t count, const char *key);

void profile_sort_regions(struct profile *profile, const char *key);
