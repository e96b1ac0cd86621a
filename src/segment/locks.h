/* A segment's records of user-space locks. Call sites are return addresses, innermost first. */
#pragma once

#include "segment/layout.h"

/* The fields of struct lock_settings, in order and separated by blanks. */
#define LOCKS_VARIABLE "SOJOURN_LOCKS"

enum {
    /* From __gthread_mutex_lock to the user of an unoptimised std::unique_lock, and its caller. */
    SITE_FRAMES = 7,
    ORIGIN_FRAMES = 3,
    DEFAULT_STACK_DEPTH = 8,
    STACK_DEPTH_LIMIT = 64,
    DEFAULT_LOCK_RECORDS = 65536,
    PUBLISHED_HOLDS = 8,
    DURATION_POWERS = 47,
    TRACES_PER_RECORD = 63,
    MODULE_ID_BYTES = 20,
};

struct lock_settings {
    int64_t events; /* A bit for each of the model's. None turns locks off. */
    int64_t histograms;
    int64_t trace;
    int64_t stack_depth;
    int64_t min_ns;
    int64_t record_limit;
};

enum lock_family {
    FAMILY_MUTEX,
    FAMILY_SPIN,
    FAMILY_READ,
    FAMILY_WRITE,
    FAMILY_BARRIER,
    FAMILY_COUNT
};

enum lock_activity {
    ACTIVITY_WAIT,
    ACTIVITY_HOLD,
    ACTIVITY_RELOCK,
    ACTIVITY_FOREIGN_UNLOCK,
    ACTIVITY_HOLDER_STACK, /* No event: a stack of the record's holder, and the waits behind it. */
    ACTIVITY_COUNT
};

/* Pseudo-addresses for locks that have none that we can know. */
enum {
    ADDRESS_OF_OTHERS, /* Those past the limit on records. */
    ADDRESS_OF_CRITICAL,
    ADDRESS_OF_ATOMIC,
    ADDRESS_OF_TEAM_BARRIER,
    ADDRESS_OF_TEAM_END,
    PSEUDO_ADDRESSES,
    /* These are in no record. */
    ADDRESS_OF_TEAM_START = PSEUDO_ADDRESSES, /* Where workers wait for work. */
    ADDRESS_OF_TASKWAIT,
    ADDRESS_OF_ORDERED,
    PSEUDO_BARRIERS_END,
};

/* Unused frames are 0, and so is everything after the first of them. */
struct lock_site {
    uint64_t frames[SITE_FRAMES];
};

static inline size_t site_length(const struct lock_site *site)
{
    size_t length = 0;
    while (length < SITE_FRAMES && site->frames[length])
        length++;
    return length;
}

struct lock_tally {
    int64_t count;
    int64_t total_ns;
    int64_t max_ns;
    int64_t spin_ns;
    int64_t readers;
    int64_t estimates; /* Waits whose split was not measured. */
};

/* One thread's dealings with one lock, from one stack and region, against one holder. */
struct lock_record {
    struct record head;
    uint8_t family;
    uint8_t activity;
    uint16_t depth;
    uint32_t region;
    uint64_t address;
    struct lock_tally tallies[2]; /* By whether the thread slept. */
    uint64_t origin[ORIGIN_FRAMES];
    struct lock_site holder;
    uint64_t frames[];
};

/* Row N counts durations from 2^N ns up to twice that. */
struct lock_histogram_record {
    struct record head;
    uint32_t lock;
    int64_t counts[2][DURATION_POWERS];
};

struct lock_trace_record {
    struct record head;
    struct traced_event {
        uint32_t lock; /* Written last. */
        uint32_t tid : 31;
        uint32_t slept : 1;
        int64_t start_ns;
        int64_t duration_ns;
        int64_t spin_ns;
    } events[TRACES_PER_RECORD];
};

struct lock_name_record {
    struct record head;
    uint64_t address;
    char text[];
};

/* A loaded file. It comes before the records that point into it. */
struct module_record {
    struct record head;
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    uint8_t id_size;
    uint8_t id[MODULE_ID_BYTES];
    char path[];
};

/* What a thread is waiting for, and what it holds meanwhile: all that a deadlock leaves behind. */
struct waiter_record {
    struct record head;
    uint32_t lock; /* Written last; 0 between waits. */
    uint32_t thread;
    uint64_t address;
    int64_t start_ns;
    int32_t holder_tid;
    int32_t timed;
    int64_t hold_count;
    struct published_hold {
        uint64_t address;
        struct lock_site site;
    } holds[PUBLISHED_HOLDS];
};
