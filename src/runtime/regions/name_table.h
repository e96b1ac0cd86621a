/* The table behind names.h, for callers to which a call would cost as much as the lookup. */
#pragma once

#include "base/hash.h"
#include "runtime/regions/names.h"

struct name_table {
    size_t mask;
    struct timer *slots[];
};

/* NULL before the first timer. A larger one replaces it. */
extern struct name_table *timer_names __attribute__((visibility("hidden")));

static ALWAYS_INLINE struct timer *name_table_find(const char *name, size_t length)
{
    struct name_table *names = ACQUIRE(timer_names);
    if (UNLIKELY(!names))
        return NULL;

    for (size_t at = hash_bytes(name, length);; at++) {
        struct timer *timer = ACQUIRE(names->slots[at & names->mask]);
        if (!timer || LIKELY(timer_has_name(timer, name, length)))
            return timer;
    }
}
