/* Wall samples by kind of thread, innermost function of the program's own code, state and cause. */
#pragma once

#include "analysis/groups.h"

struct activity {
    int64_t threads;      /* An index into the groups' `threads`. */
    const char *function; /* NULL without a stack. */
    const char *state;
    const char *cause;
    bool idle;
    int64_t ns;
    const char *object; /* The one that took longest, */
    bool other_objects; /* and whether there were more. */
};

struct activities {
    struct activity *items; /* The largest first. */
    size_t count;
    size_t capacity;
};

/* Into a zeroed one. False without memory; ARRAY_FREE it either way. */
bool activities_build(struct activities *activities, const struct groups *groups, bool with_idle);

/* Whether it is the same function in the same state for the same cause. */
bool activity_is_bottleneck(const struct activity *activity, const struct profile *profile,
                            const struct bottleneck *bottleneck);
