/* The module's insides: tracer.c loads the programs, and records.c saves what they found. */
#pragma once

#include "base/map.h"
#include "instruments/locks/bpf/frames.h"
#include "instruments/locks/kernel_records.h"
#include "instruments/locks/lock_tracer.h"

#include "contention.skel.h"

struct lock_tracer {
    struct lock_tracer_options options;
    struct contention_bpf *programs;
    struct kernel_symbols symbols;
    struct error unnamed;   /* Why there are no symbols, or empty. */
    struct error unsampled; /* Why there is no estimate, or empty. */
    ARRAY(struct bpf_link *) samplers;
    ARRAY(struct single_wait) open_waits;
    int64_t stopped_ns;

    struct segment_writer *journal;
    struct map texts; /* Their offsets there, by hash. */
    struct map saved; /* The address of each site's record, or 0 if it has none. */
    int64_t taken_traces;
    __u32 saved_traces;
};

void records_save(struct lock_tracer *tracer, struct segment_writer *journal,
                  struct kernel_watch_record *watch);
