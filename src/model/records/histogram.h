/*
 * A distribution of durations, as counts at points in ascending order. Points lie on one fixed
 * grid (0.4% apart at most), so merging loses nothing however often it is done.
 */
#pragma once

#include "base/pool.h"

struct histogram_point {
    int64_t ns;
    int64_t count;
};

/* A zeroed one is empty. The points belong to a pool. */
struct histogram {
    struct histogram_point *points;
    uint32_t count;
    uint32_t capacity;
};

/* Each returns false without memory. */
bool histogram_add(struct histogram *histogram, struct pool *pool, int64_t ns, int64_t count);
bool histogram_merge(struct histogram *histogram, struct pool *pool, const struct histogram *other);

/* The smallest point with `percent` of the counts at or below it. UNKNOWN if there are none. */
int64_t histogram_percentile(const struct histogram *histogram, double percent);
