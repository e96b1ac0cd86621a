/* Each thread's timers as GPTL sees them: one total for a name, whatever its parents. */
#pragma once

#include "private.h"

#include "base/map.h"
#include "base/pool.h"

struct total {
    int thread;
    struct gptl_path sum; /* Without a parent. */
    int parent_count;
};

/* A total that was started inside another, or with UNKNOWN inside none. */
struct nesting {
    int64_t parent;
    int64_t child;
};

struct totals {
    ARRAY(struct total) list;       /* By thread, and then in order of first use. */
    ARRAY(struct nesting) nestings; /* In that order too. */
    struct pool names;
};

/* Of one timer, or with NULL of all. A failure is reported as `function`'s. Free it either way. */
int totals_collect(struct totals *totals, const char *function, const char *name);
void totals_free(struct totals *totals);

static inline double seconds_of(int64_t ns)
{
    return (double)known_or(ns, 0) / (double)NS_PER_S;
}
