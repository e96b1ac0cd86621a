/* The sampler's perf events, and the ring on each CPU into which they write. */
#pragma once

#include "instruments/sampling/sampler.h"

#include <linux/perf_event.h>

struct ring {
    int cpu;
    int descriptor; /* The event that is mapped; -1 until there is one. */
    struct perf_event_mmap_page *page;
    bool was_full; /* When last read. The kernel tells what it lost only with its next record. */
};

/* A zeroed one is empty. */
struct rings {
    struct perf_event_attr attributes;
    ARRAY(struct ring) each;
    ARRAY(int) events;
    size_t bytes;    /* Of each ring's data. */
    int64_t threads; /* That were there to attach to. */
};

/* What every record but a sample ends with, and what a sample has after its address. */
struct record_origin {
    uint32_t pid;
    uint32_t tid;
    uint64_t time_ns;
    uint32_t cpu;
    uint32_t reserved;
};

int rings_open(struct rings *rings, const struct sampler_options *options, struct error *error);

/* How long the rings can go unread with room to spare. */
int64_t rings_patience_ns(const struct rings *rings);

typedef void record_visitor(const struct perf_event_header *record, void *context);

/* Visits and removes every record, one CPU after another. */
void rings_read(struct rings *rings, record_visitor *visit, void *context);

void rings_stop(const struct rings *rings);
void rings_close(struct rings *rings);
