/*
 * What libsojourn-gptl needs of the regions. Promised to nobody.
 *
 * The timers that it starts are marked, so that its files hold those alone, whatever else makes
 * regions in the process. Names are counted, and have 1 to GPTL_NAME_BYTES bytes.
 */
#pragma once

#include "base/array.h"

#include <sojourn.h>

enum {
    GPTL_NAME_BYTES = 127
};

#define TIMER_OF_GPTL (1U << 31) /* In a timer's `binding`. */

EXPORTED int sjp_gptl_start(const char *name, size_t length);
EXPORTED int sjp_gptl_stop(const char *name, size_t length);

/* The finished calls of a timer in one thread and call path. */
struct gptl_path {
    int64_t tid;
    int64_t order;      /* Of first use. */
    const char *name;   /* Equal names are the same pointer, which stays valid. */
    const char *parent; /* The nearest marked timer above it, or NULL. */
    int64_t calls;
    int64_t recursive_calls; /* Those of `calls` inside another call, which have no time here. */
    int64_t wall_ns;
    int64_t min_ns; /* UNKNOWN, like the next, if no call has a time. */
    int64_t max_ns;
    bool open;
};

typedef ARRAY(struct gptl_path) gptl_paths;

/* Appends those of one marked timer, or with NULL of all. */
EXPORTED int sjp_gptl_paths(const char *name, gptl_paths *paths);
