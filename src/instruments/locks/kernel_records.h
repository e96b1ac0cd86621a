/*
 * The journal's records of kernel locks. BPF's maps die with `sojourn`, so the tracer copies them
 * here as it goes. It adds the names, since whoever reads the journal may not see kernel symbols.
 */
#pragma once

#include "instruments/locks/bpf/shared.h"
#include "segment/layout.h"

/* A prime rate, so that it does not keep step with the tick or with the workload. */
#define SPIN_SAMPLE_PERIOD_NS (NS_PER_S / 499)

/* One for a run. */
struct kernel_watch_record {
    struct record head;
    uint32_t scope;     /* A text, as are the next two. */
    uint32_t unnamed;   /* Why there are no symbols, or 0. */
    uint32_t unsampled; /* Why there is no estimate, or 0. */
    uint32_t events;
    int64_t saved_ns; /* Monotonic: how new the records are. */
    int64_t system_cpu_ns;
    int64_t samples;
    int64_t dropped_traces;
    int64_t nested_events;
    struct tallies tallies;
};

enum kernel_part {
    KERNEL_TOTALS,
    KERNEL_SAMPLED,
    KERNEL_TRACE,
    KERNEL_OPEN_WAIT,
};

/* It is only as long as its part needs, and without histograms `totals` has no `powers`. */
struct kernel_lock_record {
    struct record head;
    uint32_t part;
    uint32_t name;       /* A text, or 0 for a lock that is known by its address. */
    uint32_t call_sites; /* A text: the stack, a site a line, from the caller on. Or 0. */
    uint32_t has_stack;  /* Else only the caller was asked for. */
    struct site site;
    union {
        struct totals totals;
        struct sampled sampled;
        struct single_wait wait;
    } figures;
};

struct assembly;
void read_kernel_locks(const struct assembly *assembly);
