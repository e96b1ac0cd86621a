/* What a profile's garbage collections come to. Figures that no collection gave are UNKNOWN. */
#pragma once

#include "model/profile.h"

struct collection_totals {
    int64_t count;
    int64_t untimed; /* Collections whose pauses are not known. */
    int64_t pauses;
    int64_t pause_ns;
    int64_t max_pause_ns;
    int64_t stalls;
    int64_t stall_ns;
    int64_t cpu_ns; /* UNKNOWN unless every collection's is known. */
};

struct cause_totals {
    const char *cause;
    struct collection_totals totals;
};

/* A least-squares line through the memory in use after collections. */
struct memory_trend {
    int64_t count;
    int64_t first_bytes;
    int64_t last_bytes;
    int64_t peak_bytes;
    double first_x; /* x is the time in nanoseconds, or without one the collection's number. */
    double last_x;
    double mean_x;
    double mean_bytes;
    double xx;
    double xy;
    double yy;
};

/* One runtime in one process. */
struct heap_summary {
    int64_t process;
    const char *runtime;
    struct collection_totals totals;
    int64_t elapsed_ns;
    int64_t allocated_bytes;
    int64_t allocating_ns; /* The time in which those were allocated. */
    bool allocation_estimated;
    bool timed; /* Whether the trends' x is a time. */
    struct memory_trend after_all;
    struct memory_trend after_full;

    const struct collection *latest;
};

struct collection_summary {
    struct collection_totals totals;
    int64_t elapsed_ns; /* Summed over the processes that collected. */
    bool pauses_estimated;
    bool percentiles_estimated;
    struct histogram pauses;
    ARRAY(struct cause_totals) causes; /* The most frequent first. */
    ARRAY(struct heap_summary) heaps;  /* The longest paused first. */
    struct pool pool;
};

/* False without memory. Free it either way. */
bool collection_summary_build(struct collection_summary *summary, const struct profile *profile);
void collection_summary_free(struct collection_summary *summary);

/* A percentile of single pauses, never above the longest. */
int64_t collection_summary_percentile(const struct collection_summary *summary, double percent);

/* Bytes for each unit of x; 0 where the scatter explains the change. NaN with too few points. */
double memory_trend_slope(const struct memory_trend *trend);
