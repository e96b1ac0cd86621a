/* One stretch of a thread's timeline: a call of a region, a wait for a lock, or a pause for GC. */
#pragma once

#include "base/macros.h"
#include "base/state.h"

#define KIND_CALL "call"

/* The drop that a full ring counts. It takes nothing from any other figure. */
#define DROPPED_EVENTS "early timeline events"

struct event {
    int64_t thread;
    const char *kind; /* KIND_CALL, or the name of a state: spin, lock or gc. */
    int64_t start_ns;
    int64_t duration_ns;
    int64_t region; /* The one called, or the innermost one open during a wait. */
    int64_t call;   /* Counted from 1, without recursive calls. */
    int64_t open;   /* Set if the call never finished. */
    int64_t lock_id;
    int64_t collection_id;
};

/* The state that a wait was spent in. STATE_RUN for a call. */
enum state event_state(const struct event *event);

/* For qsort: by thread and start, and what encloses before what it encloses. */
int event_compare(const void *left, const void *right);
