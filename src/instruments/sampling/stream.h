/*
 * Perf's records in the order of time: mappings go to the unwinder, and samples to the caller.
 * It puts nothing inside the program.
 */
#pragma once

#include "base/map.h"
#include "instruments/sampling/rings.h"
#include "stacks/stacks.h"

struct stream_sample {
    struct thread_snapshot user; /* No register is known in a kernel thread, or during an exit. */
    int64_t born_ns;             /* Tells its process from an earlier one with that pid. */
    int64_t cpu;
    uint64_t address;
    bool in_kernel;
    const uint64_t *chain; /* The kernel's stack, with perf's markers. */
    size_t chain_length;
};

enum {
    STREAM_DEEP_THREADS = 64
};

/* Set `stacks`, zero the rest, and open `rings`. */
struct stream {
    struct stacks *stacks;
    struct rings rings;
    int64_t lost;
    int64_t throttles;

    /* A mapping made on one CPU can be sampled on another, so records wait to be put in order. */
    ARRAY(struct pending_record) pending;
    struct map covered; /* By pid, since when a process has had events. */
    /* A thread that is born while we attach to its process may or may not inherit events. */
    ARRAY(int64_t) newly_followed;
    struct map covered_threads; /* Only while there are such processes. */
    int64_t recheck_ns;
    struct deep_stack *deep_stacks[STREAM_DEEP_THREADS];
    bool stopped;
};

/* Attaches to a process, unless it has inherited events. 0 is the whole system. */
int stream_follow(struct stream *stream, int64_t pid, struct error *error);

bool stream_covers(const struct stream *stream, int64_t pid);

typedef void stream_taker(void *context, const struct stream_sample *sample);

void stream_drain(struct stream *stream, stream_taker *take, void *context);

/* The user's half of a sample's stack, which may be empty. Only while the sample is being taken. */
void stream_walk(struct stream *stream, const struct stream_sample *sample, struct walk *walk);

/* The next drain gives all that is left. */
void stream_stop(struct stream *stream);
void stream_close(struct stream *stream);
