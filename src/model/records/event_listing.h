/* The events that `sojourn list` shows. */
#pragma once

#include "base/array.h"
#include "base/pool.h"

enum {
    CONFIG_COUNT = 4
};

/* An event on one PMU. A text that does not apply is NULL. */
struct listed_event {
    const char *name;
    const char *kind; /* NULL if it was only encoded, and not tried. */
    const char *pmu;
    int64_t type; /* UNKNOWN if no PMU counts it. */
    uint64_t configs[CONFIG_COUNT];
    const char *cpu_list; /* NULL if `cpus` is all that are online. */
    const int *cpus;      /* -1 ends it. */
    bool exclude_user;
    bool exclude_kernel;
    double scale;
    const char *unit;
    const char *meaning;
    const char *problem; /* Why it cannot be opened. Equal texts are one pointer. */
};

/* A zeroed one is empty. */
struct event_listing {
    ARRAY(struct listed_event) events;
    struct pool pool;
};

static inline void event_listing_free(struct event_listing *listing)
{
    ARRAY_FREE(&listing->events);
    pool_free(&listing->pool);
}
