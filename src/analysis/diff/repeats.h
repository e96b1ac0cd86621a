/*
 * One figure over repeated runs, and Yuen's test of whether two sets of runs differ. It is Welch's
 * test without the fastest and slowest fifth, so one disturbed run neither makes nor hides a
 * change.
 */
#pragma once

#include "base/macros.h"

struct repeats {
    size_t count;
    size_t trimmed;        /* At each end. */
    double mean;           /* Of the others. */
    double error_variance; /* Of that mean. 0 for one run. */
};

/* `sorted` has at least one value, in ascending order. */
struct repeats repeats_of(const double *sorted, size_t count);

/* The rise that chance alone exceeds once in a hundred times. NaN if both are single runs. */
double repeats_noise(const struct repeats *a, const struct repeats *b);
