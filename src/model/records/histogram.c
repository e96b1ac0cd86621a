#include "model/records/histogram.h"

#include <string.h>

enum {
    GRID_BITS = 9
};

static int64_t on_grid(int64_t ns)
{
    if (ns < 1 << GRID_BITS)
        return max64(ns, 0);
    int shift = 64 - GRID_BITS - __builtin_clzll(ns);
    return (ns >> shift << shift) + (INT64_C(1) << (shift - 1));
}

static bool reserve(struct histogram *histogram, struct pool *pool, uint32_t capacity)
{
    if (capacity <= histogram->capacity)
        return true;
    capacity = (uint32_t)max64(capacity, histogram->capacity * INT64_C(2));
    struct histogram_point *points = pool_allocate(pool, capacity * sizeof(*points));
    if (!points)
        return false;
    if (histogram->count)
        memcpy(points, histogram->points, histogram->count * sizeof(*points));
    histogram->points = points;
    histogram->capacity = capacity;
    return true;
}

static uint32_t first_at_or_above(const struct histogram *histogram, int64_t ns)
{
    uint32_t low = 0;
    for (uint32_t high = histogram->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (histogram->points[middle].ns < ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool histogram_add(struct histogram *histogram, struct pool *pool, int64_t ns, int64_t count)
{
    if (count <= 0)
        return true;
    ns = on_grid(ns);
    /* Points mostly come in order. */
    bool is_last = !histogram->count || histogram->points[histogram->count - 1].ns < ns;
    uint32_t at = is_last ? histogram->count : first_at_or_above(histogram, ns);
    if (at < histogram->count && histogram->points[at].ns == ns) {
        histogram->points[at].count = add_known(histogram->points[at].count, count);
        return true;
    }
    if (!reserve(histogram, pool, histogram->count + 1))
        return false;
    struct histogram_point *point = &histogram->points[at];
    if (!is_last)
        memmove(point + 1, point, (histogram->count - at) * sizeof(*point));
    histogram->count++;
    *point = (struct histogram_point){ns, count};
    return true;
}

bool histogram_merge(struct histogram *histogram, struct pool *pool, const struct histogram *other)
{
    bool merged = reserve(histogram, pool, other->count);
    for (uint32_t i = 0; merged && i < other->count; i++)
        merged = histogram_add(histogram, pool, other->points[i].ns, other->points[i].count);
    return merged;
}

int64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    double total = 0;
    for (uint32_t i = 0; i < histogram->count; i++)
        total += (double)histogram->points[i].count;
    double seen = 0;
    for (uint32_t i = 0; i < histogram->count; i++) {
        seen += (double)histogram->points[i].count;
        if (seen * 100 >= total * percent)
            return histogram->points[i].ns;
    }
    return UNKNOWN;
}
