/* A running process's segment, read in place. The process may write anything there at any time. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "segment/sampling.h"

#include <limits.h>

/* A zeroed one is closed. */
struct live_segment {
    struct segment_header *header;
    size_t mapped;
    size_t limit;
    char *path;
    int64_t start; /* Within that file. */
    char *annex;

    size_t scanned;
    ARRAY(uint32_t) threads; /* The offsets of the records that are or may become threads'. */
    struct map offset_of_tid;
};

/* Maps at most `limit` bytes, from `start` on. False also if it is not published yet. */
bool live_segment_open(struct live_segment *segment, const char *path, int descriptor,
                       int64_t start, size_t limit);
void live_segment_close(struct live_segment *segment);

/* The record of a live thread, by the tid that it knows itself by. Valid until the next call. */
const struct thread_record *live_segment_thread(struct live_segment *segment, int64_t own_tid);

/* Why a thread has no timer, if one has none; else TIMER_UNSET. */
enum timer_state live_segment_refusal(struct live_segment *segment);

/* `head` is a checked copy; `bytes` has its `size`. */
typedef void stack_sample_taker(void *context, const struct stack_sample *head, const char *bytes);

/* Gives and frees the samples that are ready, oldest first. */
void live_segment_drain(struct live_segment *segment, stack_sample_taker *take, void *context);

struct last_wake {
    int64_t own_tid; /* Or UNKNOWN. */
    int64_t shared_ns;
    int64_t earlier_tid; /* Of the other thread that did so before it, or UNKNOWN. */
};

struct last_wake live_segment_waker(struct live_segment *segment, uint64_t futex_address);
