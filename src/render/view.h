/* What a reader asked to see of a profile, and how. A zeroed view shows everything. */
#pragma once

#include "model/profile.h"
#include "render/text/style.h"

struct view {
    struct style style;
    bool one_screen;      /* The summary: only the largest rows. */
    bool live;            /* Of a running program, under a title of the caller's. */
    bool each_thread;     /* Like threads are not grouped, nor the meter's CPUs. */
    const char *sort_key; /* As in model/ops/order.h; NULL for the order of first use. */
    const char *table;    /* For CSV: a list's name; NULL for threads and regions. */
    bool idle;            /* Waits for work are shown too. */
    bool selects_samples; /* They were filtered by state, cause or function. */
    const char *function; /* The pattern of those whose callers and callees are wanted. */
    const char *saved_to; /* The recording, if one was written. */
    /* Losses are sought here where the profile shown has been filtered; else NULL. */
    const struct profile *unfiltered;
    const struct filter *filter;   /* Which then chooses among them. */
    const struct lock_view *locks; /* For lockstat's layout: see analysis/locks/rows.h. */
};

/* Idle time is left out, unless it is asked for or there is nothing else. */
static inline bool view_shows_idle(const struct view *view, const struct profile *profile)
{
    FOR_EACH(sample, &profile->wall_samples) {
        if (sample->idle <= 0 && sample->wall_ns > 0)
            return view->idle;
    }
    return true;
}

/* Writes a profile in one format. Errors of the stream are the caller's to notice. */
typedef int render_function(const struct profile *profile, const struct view *view, FILE *stream,
                            struct error *error);
