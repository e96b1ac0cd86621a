/* What the table of timers has a line for: each timer in each thread, and their sum. */
#pragma once

#include "mfm.h"
#include "model/profile.h"

struct timer_row {
    int64_t place;  /* Of its path in the table. */
    int64_t thread; /* 0 for the main one, the others by their ids. UNKNOWN for a sum. */
    int indent;
    struct region sum;
    int64_t values[MEASURE_COUNT];
};

struct timer_rows {
    struct timer_row *items;
    size_t count;
    size_t capacity;
};

/*
 * In the table's order. With `only`, that timer's, summed over its paths. Changes the profile,
 * whose names the rows use. False without memory; ARRAY_FREE them either way.
 */
bool timer_rows_collect(struct timer_rows *rows, struct profile *profile, const char *only);
