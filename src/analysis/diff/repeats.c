#include "analysis/diff/repeats.h"

#include <math.h>

enum {
    TRIMMED_SHARE = 5
};

static double kept(const struct repeats *repeats)
{
    return (double)(repeats->count - 2 * repeats->trimmed);
}

struct repeats repeats_of(const double *sorted, size_t count)
{
    struct repeats repeats = {count, count / TRIMMED_SHARE};
    size_t low = repeats.trimmed;
    size_t high = count - 1 - low;
    double sum = 0;
    for (size_t i = low; i <= high; i++)
        sum += sorted[i];
    repeats.mean = sum / kept(&repeats);
    /* The spread is that of all runs, with the trimmed ones moved in to the nearest kept. */
    double centre = (sum + (double)low * (sorted[low] + sorted[high])) / (double)count;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        double distance = sorted[clamp64((int64_t)i, (int64_t)low, (int64_t)high)] - centre;
        squares += distance * distance;
    }
    if (count > 1)
        repeats.error_variance = squares / (kept(&repeats) * (kept(&repeats) - 1));
    return repeats;
}

/* The 99th percentile of Student's t, which is close to linear in 1 / freedom between these. */
static double critical_t(double freedom)
{
    static const struct {
        double freedom;
        double t;
    } points[] = {{1, 31.821}, {1.5, 11.197}, {2, 6.965},  {3, 4.541},  {4, 3.747},
                  {6, 3.143},  {10, 2.764},   {30, 2.457}, {1e9, 2.326}};
    size_t i = 1;
    while (i + 1 < COUNT_OF(points) && points[i].freedom < freedom)
        i++;
    double share =
        (1 / freedom - 1 / points[i].freedom) / (1 / points[i - 1].freedom - 1 / points[i].freedom);
    return points[i].t + share * (points[i - 1].t - points[i].t);
}

double repeats_noise(const struct repeats *a, const struct repeats *b)
{
    if (a->count == 1 && b->count == 1)
        return NAN;
    if (a->count == 1 || b->count == 1) {
        /* A lone run is taken to vary as the others do. */
        const struct repeats *many = a->count == 1 ? b : a;
        return critical_t(kept(many) - 1) * sqrt(many->error_variance * (1 + kept(many)));
    }
    double variance = a->error_variance + b->error_variance;
    if (variance <= 0)
        return 0;
    double freedom = variance * variance /
                     (a->error_variance * a->error_variance / (kept(a) - 1) +
                      b->error_variance * b->error_variance / (kept(b) - 1));
    return critical_t(freedom) * sqrt(variance);
}
