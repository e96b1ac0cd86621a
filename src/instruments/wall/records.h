/* What the wall-clock sampler keeps in the journal. analysis/wall/history.h explains the words. */
#pragma once

#include "analysis/wall/history.h"
#include "segment/layout.h"

/* Actors are numbered in the order of their records, and so are tallies. */
struct actor_record {
    struct record head;
    int32_t pid;
    int32_t tid;
    uint32_t main;
    uint32_t parent;
    int64_t last_ns; /* When it was last seen alive. */
    int64_t polled_ns;
    int64_t has_client;
    uint64_t name; /* A text, if its JVM has told us. */
};

enum object_kind {
    OBJECT_NONE,
    OBJECT_TEXT,  /* The offset of a text record. */
    OBJECT_ACTOR, /* Named once the run is over, when its thread or process has its last name. */
    OBJECT_LOCK,  /* An address, which the lock instrument has named. */
    OBJECT_MPI,   /* An enum mpi_function. */
    OBJECT_TEAM,  /* The pseudo-address of one of OpenMP's barriers. */
};

/* What tells one activity from another. It has no padding, so it can be compared as bytes. */
struct doing {
    uint64_t object;
    uint32_t actor;
    uint32_t stack;
    uint32_t region;
    uint8_t state;
    uint8_t cause;
    uint8_t object_kind;
    uint8_t flags;
};

enum doing_flags {
    DOING_AWAITS_REQUEST = 1,
    DOING_BOOKED_AS_SLEEP = 2,
    DOING_PARKED = 64,
};

struct tally_record {
    struct record head;
    struct doing doing;
    int64_t last_ns; /* Of its latest sample, which says in which image of the process it was. */
    int64_t count;
    int64_t ns;
};

enum {
    SPANS_PER_BLOCK = 680
};

/* The spans are those of all blocks, in order. Their instants are monotonic. */
struct span_block_record {
    struct record head;
    int64_t count;
    struct span spans[SPANS_PER_BLOCK];
};

/* There is one, if the run was sampled. */
struct sampling_record {
    struct record head;
    int64_t wanted_hz;
    int64_t waits_only;
    int64_t polls;
    int64_t last_ns;
    int64_t lost_ns;    /* For lack of room. */
    int64_t denied_pid; /* The first that we had no right to read, or 0. */
    /* Of the processes whose running stacks could not be taken, the busiest. */
    int64_t unsampled_cpu_ns;
    uint32_t unsampled_actor;
    uint32_t unsampled_reason; /* A text. */
};
