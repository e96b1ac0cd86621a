/*
 * Garbage collections in a segment. A collection's record is appended when its first pause ends,
 * and updated after each later one, so a kill loses only the pause in progress.
 */
#pragma once

#include "segment/layout.h"

/* Set by `sojourn` to one of the three words below. */
#define GC_MODE_VARIABLE "SOJOURN_GC"
#define GC_MODE_OFF "off"
#define GC_MODE_RECORD "record"
#define GC_MODE_LIVE "live"
/* In live mode a process that collects gives its segment a second name, with this prefix. */
#define GC_LINK_PREFIX "gc-"

#define GC_LIMIT_VARIABLE "SOJOURN_GC_LIMIT"

enum {
    GC_WORD_BYTES = 8,
    GC_NAME_BYTES = 32,
    GC_REASON_BYTES = 96,
    GC_WARNING_BYTES = 248,
    PAUSES_PER_RECORD = 12,
};

/* What many collections have in common. An empty text is null. */
struct gc_label_record {
    struct record head;
    int64_t full;
    char cause[GC_WORD_BYTES];
    char algorithm[GC_WORD_BYTES];
    char runtime[GC_NAME_BYTES];
    char kind[GC_NAME_BYTES];
    char runtime_cause[GC_REASON_BYTES];
};

/* Each is a field of struct collection too, with _bytes added. `total` may be left to the parts. */
#define GC_MEMORY_FIGURES(X) \
    X(allocated)             \
    X(used_before)           \
    X(used) X(free) X(stack) X(total) X(callstack) X(trail) X(trail_free) X(continuation)

struct gc_memory {
#define GC_MEMORY_MEMBER(name) int64_t name;
    GC_MEMORY_FIGURES(GC_MEMORY_MEMBER)
#undef GC_MEMORY_MEMBER
};

enum collection_stage {
    COLLECTION_TENTATIVE, /* Its runtime may yet abandon it, and does not count it. */
    COLLECTION_COUNTED,
    COLLECTION_FINISHED,
};

struct collection_record {
    struct record head;
    uint32_t label;
    uint32_t region;
    uint32_t stage;
    uint32_t pauses;
    int64_t start_ns;
    int64_t end_ns;
    int64_t pause_ns;
    int64_t max_pause_ns;
    int64_t cpu_ns;
    struct gc_memory memory[]; /* One, if the runtime tells any sizes. */
};

/* The lengths of some pauses of a collection that has several. */
struct pauses_record {
    struct record head;
    uint32_t collection;
    uint32_t count;
    float ns[PAUSES_PER_RECORD];
};

struct gc_warning_record {
    struct record head;
    char text[GC_WARNING_BYTES];
};

struct collection;
struct pool;

/* Sets a collection's texts, which go into `pool`. False without memory. */
bool collection_decode_label(const struct gc_label_record *record, struct pool *pool,
                             struct collection *collection);

/* Sets its figures, given a whole record. */
void collection_decode(const struct collection_record *record, int64_t epoch_ns,
                       struct collection *collection);

void collection_decode_memory(const struct gc_memory *memory, struct collection *collection);
