/* One garbage collection. Whatever the runtime does not tell is UNKNOWN or NULL. */
#pragma once

#include "model/records/histogram.h"

/* Causes. Poplog's own (fixd, ftbl, fopn, plog, save, lock) pass through as they are. */
#define CAUSE_AUTO "auto"     /* Allocation used up its room or its budget. */
#define CAUSE_USER "user"     /* The program asked. */
#define CAUSE_TIME "time"     /* A timer, or idleness. */
#define CAUSE_META "meta"     /* Class metadata or compiled code ran short. */
#define CAUSE_HUGE "huge"     /* One very large object. */
#define CAUSE_EXTERNAL "extm" /* Memory outside the heap. */
#define CAUSE_TOOL "tool"     /* A tool asked, as for a heap dump. */
#define CAUSE_LAST "last"     /* The last resort before running out of memory. */
#define CAUSE_MISC "misc"     /* The runtime named a cause that is none of these. */

#define ALGORITHM_COPYING "C"
#define ALGORITHM_NON_COPYING "N"

struct collection {
    int64_t process;
    const char *runtime;
    const char *cause;
    const char *runtime_cause;
    const char *algorithm;
    const char *kind; /* The runtime's name for it: "Young", "Scavenge", "generation 2". */
    int64_t full;     /* Whether it covered the whole heap, so that `used_bytes` is what lives. */
    int64_t start_ns;
    int64_t end_ns;
    int64_t pauses;
    int64_t pause_ns;
    int64_t max_pause_ns;
    struct histogram pause_histogram; /* Of a collection with several pauses; else empty. */
    int64_t stalls;                   /* Waits of single threads while the others ran on. */
    int64_t stall_ns;
    int64_t cpu_ns;
    int64_t allocated_bytes; /* Since the previous collection. */
    int64_t used_before_bytes;
    int64_t used_bytes;
    int64_t free_bytes;
    int64_t stack_bytes;
    int64_t total_bytes; /* The three above together. */
    /* Level 2 of the trace. */
    int64_t callstack_bytes;
    int64_t trail_bytes;
    int64_t trail_free_bytes;
    int64_t continuation_bytes;
    int64_t region;
    const char *estimated;
};

/* A record with every field null. */
struct collection collection_unknown(void);

/* When it ended, or else began; or UNKNOWN. */
static inline int64_t collection_instant(const struct collection *collection)
{
    return known_or(collection->end_ns, collection->start_ns);
}

/* Counts one more pause. With a pool, its length is kept too. False without memory. */
bool collection_add_pause(struct collection *collection, struct pool *pool, int64_t ns);

/* Sets `total_bytes` to a heap of this size plus the stack, and `free_bytes` to its unused part. */
void collection_set_heap(struct collection *collection, int64_t heap_bytes);

/* Moves its instants to another origin. */
void collection_shift(struct collection *collection, int64_t ns);

/* Told of each collection as it ends. Its references are not set yet; `pid` may be UNKNOWN. */
struct collection_listener {
    void (*heard)(void *context, const struct collection *collection, int64_t pid);
    void *context;
};
