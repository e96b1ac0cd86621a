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

/* False without memory. */
static inline bool map_put(struct map *map, uint64_t key1, uint64_t key2, int64_t value)
{
    int64_t *place = map_at(map, key1, key2);
    if (place)
        *place = value;
    return place;
}

void map_free(struct map *map);

/*
 * The index of the ARRAY's element that has this key, which `map` remembers. For a new key the last
 * argument is appended. UNKNOWN without memory. Keyed by a parent and a name, it interns paths.
 */
#define ARRAY_INTERN(array, map, key1, key2, ...)                                    \
    map_intern(map, key1, key2, array, (__typeof__(*(array)->items)[]){__VA_ARGS__}, \
               sizeof(*(array)->items))
int64_t map_intern(struct map *map, uint64_t key1, uint64_t key2, void *array, const void *element,
                   size_t size);
