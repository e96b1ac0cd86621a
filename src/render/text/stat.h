/* Counters in the three layouts of perf stat, for the scripts that read those. */
#pragma once

#include "render/view.h"

struct stat_layout {
    const char *separator; /* For -x; else NULL. */
    bool json_lines;
    bool thousands; /* 1,234 */
    bool repeated;
};

/* One line each. */
void stat_print_counters(const struct counter *counters, size_t count,
                         const struct stat_layout *layout, FILE *stream);

/* The line of titles above the intervals that `counter` belongs to. */
void stat_print_titles(const struct counter *counter, FILE *stream);

/* The histograms of the counters that have a range, if any do. */
void stat_print_tenures(const struct counter *counters, size_t count, const struct style *style,
                        FILE *stream);
