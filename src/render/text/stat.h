/* Counters in the three layouts of perf stat, for the scripts that read those. */
#pragma once

#include "base/number.h"
#include "render/view.h"

struct stat_layout {
    const char *separator; /* For -x; else NULL. */
    bool json_lines;
    bool thousands; /* 1,234 */
    bool repeated;
};

/* A counter's line, whatever the layout. */
struct stat_line {
    const struct counter *counter;
    struct figure value;
    const char *unit;
    char name[512];
    int64_t running_ns;
    double running_percent;
    double noise_percent;
    int metric_decimals;
    const char *metric_unit; /* Without the percent sign. */
    bool is_percentage;
};

struct stat_line stat_line_of(const struct counter *counter, const struct stat_layout *layout);

/* In seconds, with `width` columns for the whole ones. */
void stat_print_time(int64_t ns, int width, FILE *stream);

/* One line each. For JSON see render/formats/stat_json.h. */
void stat_print_counters(const struct counter *counters, size_t count,
                         const struct stat_layout *layout, FILE *stream);

/* The line of titles above the intervals that `counter` belongs to. */
void stat_print_titles(const struct counter *counter, FILE *stream);

/* The histograms of the counters that have a range, if any do. */
void stat_print_tenures(const struct counter *counters, size_t count, const struct style *style,
                        FILE *stream);
