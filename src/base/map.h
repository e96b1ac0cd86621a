/* A hash table from a pair of words to an index. A zeroed one is empty. */
#pragma once

#include "base/macros.h"

struct map {
    struct map_slot *slots;
    size_t count;
    size_t capacity;
};

/* The value, or UNKNOWN. */
int64_t map_get(const struct map *map, uint64_t key1, uint64_t key2);

/* The value's place, valid until the next call: UNKNOWN for a new key. NULL without memory. */
int64_t *map_at(struct map *map, uint64_t key1, uint64_t key2);

void map_free(struct map *map);
