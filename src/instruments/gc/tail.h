/*
 * Follows logs that running programs write. They are plain files, since a pipe would stop a
 * collector whenever we were slow, and break when we were killed.
 */
#pragma once

#include "instruments/gc/logs/lines.h"
#include "instruments/gc/logs/log.h"

struct gc_tail {
    int descriptor;
    int64_t offset;
    int64_t freed_bytes;
    bool has_holes; /* Space was given back before it had been read. */
};

/* What several tails have found. Set `listener`, or not, and zero the rest. */
struct gc_findings {
    struct collection_listener listener;
    struct profile profile;
    size_t told;
    size_t seen;
};

/* Reads the whole lines that have been added. Gives the space of a long log back. */
void gc_tail_read(struct gc_tail *tail, line_visitor *visit, void *context);

void gc_tail_close(struct gc_tail *tail);

/* Tells the listener what is new. Unless `final`, a pause may wait one call for its CPU time. */
void gc_findings_tell(struct gc_findings *findings, bool final);

/*
 * Copies the collections into a run's profile, each to the process with its pid that was running
 * then. Their instants are monotonic.
 */
void gc_findings_deliver(const struct gc_findings *findings, struct profile *profile,
                         int64_t epoch_ns);
