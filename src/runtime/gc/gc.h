/*
 * What a collector's hook tells the runtime. Each call keeps errno. Promised to nobody.
 *
 * A collection is one or more pauses, each begun and ended in one thread. Inside a pause the
 * collector may stop other threads. A stopped thread may hold any lock, ours too, so between
 * sjp_gc_thread_stopped and sjp_gc_world_resuming nothing else here may be called.
 */
#pragma once

#include "segment/collections.h"

/* The texts are read when a pause ends, and may be NULL. */
struct gc_label {
    const char *runtime;
    const char *cause;
    const char *runtime_cause;
    const char *algorithm;
    const char *kind;
    int64_t full;
};

/* One collector's collection in progress. A zeroed one is ready; its owner serialises its use. */
struct gc_cycle {
    /* For the hook to set inside a pause. They are reset before a collection's first. */
    struct gc_label label;
    struct gc_memory memory;
    bool has_memory; /* Whether `memory` is or will be set. */
    bool counted;    /* The runtime counts this collection, even if it is never finished. */

    bool paused;
    bool finished; /* The totals below stay until the next pause begins. */
    int64_t pid;
    int64_t start_ns;
    int64_t pauses;
    int64_t pause_ns;
    int64_t max_pause_ns;
    int64_t cpu_ns;
    int64_t paused_at_ns;
    int64_t thread_cpu_ns;
    int64_t thread_guesses;
    struct collection_record *record;
    struct pauses_record *lengths;
    int64_t kept_lengths;
    bool record_has_memory;
};

enum gc_outcome {
    GC_GOES_ON,
    GC_FINISHED,
    GC_WAS_NONE, /* The pause belonged to no collection. */
};

/* Says that this process's collections are watched. False if they are not wanted. */
EXPORTED bool sjp_gc_attach(void);
EXPORTED void sjp_gc_warn(const char *format, ...) PRINTF_LIKE(1, 2);

/* Does nothing inside a pause of the same cycle, as the next does outside one. */
EXPORTED void sjp_gc_pause_begin(struct gc_cycle *cycle);
EXPORTED void sjp_gc_pause_end(struct gc_cycle *cycle, enum gc_outcome outcome);

/* Names a thread that is being stopped; 0 for all but the caller. */
EXPORTED void sjp_gc_thread_stopped(int64_t tid);
/* The named threads stand still from the first of these to the second. */
EXPORTED void sjp_gc_world_stopped(void);
EXPORTED void sjp_gc_world_resuming(void);
