/* Cuts a profile down to what a reader asked for. */
#pragma once

#include "model/profile.h"

/* Patterns are a name itself or a shell wildcard. NULL and 0 keep everything. */
struct filter {
    const char *region; /* A name or a path, "outer/inner". What lies above and below it stays. */
    const char *thread; /* A name or a tid. */
    int64_t depth;
    /* These choose among samples, bottlenecks and intervals. */
    const char *state;
    const char *cause;
    const char *function; /* Anywhere on the stack. */
};

bool pattern_matches(const char *pattern, const char *text);

static inline bool filter_selects_samples(const struct filter *filter)
{
    return filter->state || filter->cause || filter->function;
}

/* Whether a region, or UNKNOWN for none, is one that `region` asks for or lies inside one. */
bool filter_has_region(const struct filter *filter, const struct profile *profile, int64_t region);

/* Fails if a pattern matches nothing. */
int profile_filter(struct profile *profile, const struct filter *filter, struct error *error);
