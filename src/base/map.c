#include "base/map.h"

#include "base/array.h"
#include "base/hash.h"

#include <stdlib.h>

struct map_slot {
    uint64_t key1;
    uint64_t key2;
    int64_t value;
    bool used;
};

static struct map_slot *probe(const struct map *map, uint64_t key1, uint64_t key2)
{
    for (size_t at = hash_pair(key1, key2);; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->used || (slot->key1 == key1 && slot->key2 == key2))
            return slot;
    }
}

static bool grow(struct map *map)
{
    struct map bigger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
    bigger.slots = calloc(bigger.capacity, sizeof(*bigger.slots));
    if (!bigger.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].used)
            *probe(&bigger, map->slots[i].key1, map->slots[i].key2) = map->slots[i];
    }
    free(map->slots);
    *map = bigger;
    return true;
}

int64_t map_get(const struct map *map, uint64_t key1, uint64_t key2)
{
    if (!map->count)
        return UNKNOWN;
    const struct map_slot *slot = probe(map, key1, key2);
    return slot->used ? slot->value : UNKNOWN;
}

int64_t *map_at(struct map *map, uint64_t key1, uint64_t key2)
{
    if (map->count * 3 >= map->capacity * 2 && !grow(map))
        return NULL;
    struct map_slot *slot = probe(map, key1, key2);
    if (!slot->used) {
        *slot = (struct map_slot){key1, key2, UNKNOWN, true};
        map->count++;
    }
    return &slot->value;
}

int64_t map_intern(struct map *map, uint64_t key1, uint64_t key2, void *array, const void *element,
                   size_t size)
{
    int64_t *index = map_at(map, key1, key2);
    void *added = index && !known(*index) ? array_push(array, size) : NULL;
    if (added) {
        memcpy(added, element, size);
        *index = (int64_t)((struct any_array *)array)->count - 1;
    }
    return index ? *index : UNKNOWN;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}
