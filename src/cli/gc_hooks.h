/*
 * The instrument for collectors that are hooked inside their process: Boehm's, CPython's, Node's,
 * Ruby's, SWI-Prolog's, and any that calls sj_gc_*. Their collections and warnings are in the
 * segments, so they reach the profile with or without the callback.
 */
#pragma once

#include "cli/measure.h"

/* Set the first two fields, or neither, and zero the rest. */
struct gc_hooks {
    /*
     * Gets each collection within 10 ms of its end, in order for each process. Its `process` and
     * `region` are UNKNOWN, and its texts last until the instrument is released.
     */
    void (*on_collection)(void *context, const struct collection *collection, int64_t pid);
    void *context;

    struct collection_feed *feed;
};

struct instrument gc_hooks_instrument(struct gc_hooks *hooks);
