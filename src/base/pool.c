#include "base/pool.h"

#include "base/hash.h"

#include <stdlib.h>

/* Most pools hold a few strings, and clearing a block touches all its pages. */
enum {
    FIRST_BLOCK_BYTES = 1 << 10,
    LARGEST_BLOCK_BYTES = 32 << 10,
};

struct pool_block {
    struct pool_block *next;
    size_t used;
    size_t size;
    char bytes[];
};

void *pool_allocate(struct pool *pool, size_t size)
{
    size = round_up(size, sizeof(int64_t));
    struct pool_block *block = pool->blocks;
    if (!block || block->size - block->used < size) {
        size_t usual_size =
            block ? min64(2 * (int64_t)block->size, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
        size_t block_size = size > usual_size ? size : usual_size;
        block = calloc(1, sizeof(*block) + block_size);
        if (!block)
            return NULL;
        block->size = block_size;
        block->next = pool->blocks;
        pool->blocks = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

static const char **probe(const char **strings, size_t capacity, const char *text, size_t length)
{
    for (size_t at = hash_bytes(text, length);; at++) {
        const char **slot = &strings[at & (capacity - 1)];
        if (!*slot || (strncmp(*slot, text, length) == 0 && !(*slot)[length]))
            return slot;
    }
}

static bool grow_strings(struct pool *pool)
{
    size_t capacity = pool->string_capacity ? pool->string_capacity * 2 : 64;
    const char **strings = calloc(capacity, sizeof(*strings));
    if (!strings)
        return false;
    for (size_t i = 0; i < pool->string_capacity; i++) {
        const char *text = pool->strings[i];
        if (text)
            *probe(strings, capacity, text, strlen(text)) = text;
    }
    free((void *)pool->strings);
    pool->strings = strings;
    pool->string_capacity = capacity;
    return true;
}

const char *pool_intern(struct pool *pool, const char *text, size_t limit)
{
    if (pool->string_count * 2 >= pool->string_capacity && !grow_strings(pool))
        return NULL;
    size_t length = limit == SIZE_MAX ? strlen(text) : strnlen(text, limit);
    const char **slot = probe(pool->strings, pool->string_capacity, text, length);
    if (*slot)
        return *slot;
    char *copy = pool_allocate(pool, length + 1);
    if (!copy)
        return NULL;
    pool->string_count++;
    *(char *)mempcpy(copy, text, length) = '\0';
    *slot = copy;
    return copy;
}

void pool_free(struct pool *pool)
{
    while (pool->blocks) {
        struct pool_block *next = pool->blocks->next;
        free(pool->blocks);
        pool->blocks = next;
    }
    free((void *)pool->strings);
    *pool = (struct pool){0};
}
