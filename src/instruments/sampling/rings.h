/* Perf's cpu-clock events, which need no PMU, and the ring on each CPU into which they write. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <linux/perf_event.h>

enum sample_target {
    SAMPLE_COMMAND, /* A process from its next exec on, with all that it starts. */
    SAMPLE_PROCESS, /* Running threads, and all that they start. */
    SAMPLE_SYSTEM,  /* Every CPU. Of user space it learns only that it was there. */
};

struct rings_options {
    enum sample_target target;
    int64_t rate_hz;
    uint32_t copy_bytes; /* Of the user's stack: a multiple of 8, below 64 KiB. */
    bool kernel_stacks;
    bool user_only;
    int64_t room_ns; /* For how long's samples to ask for room. */
};

struct ring {
    int cpu;
    int descriptor; /* The event that is mapped; -1 until there is one. */
    struct perf_event_mmap_page *page;
    bool was_full; /* When last read. The kernel tells what it lost only with its next record. */
};

/* A zeroed one is empty. */
struct rings {
    enum sample_target target;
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

int rings_open(struct rings *rings, const struct rings_options *options, struct error *error);

/* Opens a thread's events. An error's message gives the cause and its remedy. */
int rings_attach(struct rings *rings, int64_t tid, struct error *error);

/* Whether the kernel lets this user sample kernel mode too. Known once attached. */
static inline bool rings_see_kernel(const struct rings *rings)
{
    return !rings->attributes.exclude_kernel;
}

/* How long the rings can go unread with room to spare. */
int64_t rings_patience_ns(const struct rings *rings);

typedef void record_visitor(const struct perf_event_header *record, void *context);

/* Visits and removes every record, one CPU after another. */
void rings_read(struct rings *rings, record_visitor *visit, void *context);

void rings_stop(const struct rings *rings);
void rings_close(struct rings *rings);
