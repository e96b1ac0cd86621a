/* For benchmark programs: the yardstick, and the median of rounds. */
#pragma once

#include <stdlib.h>
#include <time.h>

static inline double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static inline void two_clock_calls(int count)
{
    struct timespec time;
    for (int i = 0; i < count; i++) {
        clock_gettime(CLOCK_MONOTONIC, &time);
        clock_gettime(CLOCK_MONOTONIC, &time);
    }
}

static inline double ns_each(void (*work)(int), int count)
{
    double started_ns = now_ns();
    work(count);
    return (now_ns() - started_ns) / count;
}

static inline int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), compare_doubles);
    return values[count / 2];
}
