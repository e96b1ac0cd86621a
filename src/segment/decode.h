/* From the runtime's ticks and records to the model's nanoseconds and regions. */
#pragma once

#include "model/records/program.h"
#include "segment/layout.h"

struct timescale {
    struct clock_anchor anchor;
    double ns_per_tick;
    struct clock_anchor resumed; /* After a suspend; or else zero. */
};

/* The line through two anchors. A zero `first` means that ticks are nanoseconds. */
struct timescale timescale_between(struct clock_anchor first, struct clock_anchor latest);
int64_t timescale_duration_ns(const struct timescale *scale, int64_t ticks);
int64_t timescale_instant_ns(const struct timescale *scale, int64_t ticks);

/* What a region's record does not say by itself. Instants are monotonic. */
struct region_context {
    const struct timescale *scale;
    int64_t epoch_ns;
    unsigned measured_states; /* A bit for each. */
    int64_t reset_at;         /* The latest reset asked for; the thread may not have seen it yet. */
    int64_t last_edge_ns;
    int64_t end_ns; /* Where an open call is cut off. */
    /* Waits since the last edge, which open calls have not been charged with. */
    int64_t tail_ns[STATE_COUNT];
    bool innermost;
};

static inline bool region_record_is_open(const struct region_record *record)
{
    return record->ticks < 0;
}

/* Fills the figures of a cleared region, but for its histogram. */
void region_decode(const struct region_record *record, const struct region_context *context,
                   struct region *region);

/* False without memory. */
bool region_decode_buckets(const struct buckets_record *record, const struct timescale *scale,
                           struct region *region, struct pool *pool);

/* Sets `tail_ns` from a thread's latest sample. */
void region_context_add_tail(struct region_context *context, const struct thread_record *thread,
                             const struct task_sample *sample);

/* The states that a thread's figures have, given the header's `measured_states`. */
unsigned thread_measured_states(const struct task_sample *sample, unsigned instruments);

/* The breakdown of `spent`, whose at_ns is a wall time. `claims` is optional. */
struct breakdown thread_breakdown(const struct task_sample *spent, const struct claims *claims,
                                  unsigned instruments);

/* `later` less `earlier`, nowhere negative. */
struct task_sample sample_since(const struct task_sample *later, const struct task_sample *earlier);
