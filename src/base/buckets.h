/*
 * Log-linear buckets: a row per power of two, of 16 equal buckets. A bucket's middle is within
 * 3.2% of every value in it. Row 0 holds 0 to 15 exactly.
 */
#pragma once

#include "base/macros.h"

enum {
    BUCKET_BITS = 4,
    BUCKETS_PER_ROW = 1 << BUCKET_BITS,
    BUCKET_ROWS = 64 - BUCKET_BITS,
};

struct bucket {
    unsigned row;
    unsigned column;
};

/* `value` is not negative. */
static ALWAYS_INLINE struct bucket bucket_of(int64_t value)
{
    unsigned shift = 63 - BUCKET_BITS - __builtin_clzll((uint64_t)value | BUCKETS_PER_ROW);
    unsigned top = (unsigned)((uint64_t)value >> shift);
    return (struct bucket){shift + top / BUCKETS_PER_ROW, top % BUCKETS_PER_ROW};
}

static inline int64_t bucket_middle(struct bucket bucket)
{
    if (bucket.row == 0)
        return bucket.column;
    int64_t width = INT64_C(1) << (bucket.row - 1);
    return (BUCKETS_PER_ROW + bucket.column) * width + width / 2;
}
