/* The meter's tables in `top`: a row for each CPU, a column for each entry. */
#pragma once

#include "base/map.h"
#include "model/profile.h"
#include "render/text/style.h"

enum {
    TREND_POLLS = 16
};

struct trend {
    double levels[TREND_POLLS]; /* Oldest first; NaN where there is none. */
};

/* A zeroed one has seen nothing. */
struct cpus {
    struct profile total;
    struct profile recent;
    struct error trouble; /* Why there are no tables, or empty. */
    ARRAY(struct trend) trends;
    struct map trend_of; /* By CPU and the hash of the entry's name. */
};

void cpus_poll(struct cpus *cpus);

struct shown_entries {
    int64_t first;
    int64_t count;
    int64_t all;
};

/*
 * Prints the titles and the rows, with as many entries as fit from `shown->first` on, which is
 * brought into range. That entry also gets a sparkline. Without tables, prints one line on why.
 */
void cpus_print(const struct cpus *cpus, bool incremental, struct shown_entries *shown,
                const struct style *style, FILE *stream);

void cpus_free(struct cpus *cpus);
