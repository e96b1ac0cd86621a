/* Memory that is freed all at once, and strings kept once each. A zeroed pool is empty. */
#pragma once

#include "base/macros.h"

struct pool {
    struct pool_block *blocks;
    const char **strings;
    size_t string_count;
    size_t string_capacity;
};

/* Zeroed memory, or NULL. */
void *pool_allocate(struct pool *pool, size_t size);

/* A copy of `text` up to `limit` bytes, or NULL. Equal texts give the same pointer. */
const char *pool_intern(struct pool *pool, const char *text, size_t limit);

void pool_free(struct pool *pool);
