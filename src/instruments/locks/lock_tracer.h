/* Kernel lock contention, traced with BPF. It lives in a module: see session/installation.h. */
#pragma once

#include "base/error.h"
#include "model/records/lock.h"
#include "segment/writer.h"

#define LOCK_TRACER_MODULE "kernel-locks"
#define LOCK_TRACER_SYMBOL "lock_tracer_calls"
#define LOCK_TRACER_NEEDS_PRIVILEGE "they need root, or CAP_BPF and CAP_PERFMON"

enum {
    LOCK_TRACER_RECORDS = 16384, /* By default. */
    LOCK_TRACER_DEPTH_LIMIT = 64,
};

struct lock_tracer_options {
    int64_t pid;       /* Followed with its threads and descendants; or 0. */
    bool whole_system; /* Other processes are watched too, but not told apart. */
    uint32_t events;   /* A set of enum lock_event. */
    int64_t depth;     /* Of stacks; 0 for only the caller. */
    int64_t records;
    int64_t shortest_ns;
    bool histograms;
    bool trace;
};

struct lock_tracer;
struct kernel_watch_record;

struct lock_tracer_calls {
    /* Tracing has begun when it returns. An error's message fits after "kernel locks: ". */
    int (*open)(struct lock_tracer **tracer, const struct lock_tracer_options *options,
                struct error *error);
    void (*stop)(struct lock_tracer *tracer);
    /* Brings the journal up to date: at any time, and once after `stop`. */
    void (*save)(struct lock_tracer *tracer, struct segment_writer *journal,
                 struct kernel_watch_record *watch);
    void (*close)(struct lock_tracer *tracer);
};
