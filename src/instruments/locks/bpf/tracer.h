/* The module's insides: tracer.c loads the programs, and records.c reads what they found. */
#pragma once

#include "instruments/locks/bpf/frames.h"
#include "instruments/locks/lock_tracer.h"

#include "contention.skel.h"

/* A prime rate, so that it does not keep step with the tick or with the workload. */
#define SPIN_SAMPLE_PERIOD_NS (NS_PER_S / 499)

struct lock_tracer {
    struct lock_tracer_options options;
    struct contention_bpf *programs;
    struct kernel_symbols symbols;
    struct error unnamed;   /* Why there are no symbols, or empty. */
    struct error unsampled; /* Why there is no estimate, or empty. */
    ARRAY(struct bpf_link *) samplers;
    ARRAY(struct single_wait) open_waits;
    int64_t stopped_ns;
};

void records_collect(struct lock_tracer *tracer, const struct process_finder *finder,
                     struct lock_watch *watch);
