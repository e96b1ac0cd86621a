/* Locks by the time that was lost on them, each with the call sites that account for most of it. */
#pragma once

#include "analysis/groups.h"

enum aspect {
    ASPECT_CALLER,
    ASPECT_HOLDER,
    ASPECT_REGION,
    ASPECT_COUNT
};

/* All the rows of one name. A barrier's are kept apart by caller, as OpenMP's share a name. */
struct ranked_lock {
    const char *space;
    const char *lock;
    int64_t count;
    int64_t total_ns;
    int64_t spin_ns;
    bool estimated; /* Its spin is. */
    bool sampled;   /* Its total is an estimate too. */
    /* Each is null if that is what accounts for most. */
    const char *caller;
    const char *holder;
    int64_t region;
    int64_t led_ns[ASPECT_COUNT]; /* How much each of those accounts for. */
};

typedef ARRAY(struct ranked_lock) lock_ranking;

/* Largest first. False without memory; free it either way. */
bool lock_ranking_build(lock_ranking *ranking, const struct groups *groups, enum lock_class class);
