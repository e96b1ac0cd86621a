/* Reads a segment's records of locks into the profile. It lives here because it needs symbols. */
#pragma once

#include "analysis/leaders.h"
#include "instruments/locks/call_sites.h"
#include "segment/reader.h"

/* For `read_locks` in struct segment_frame. */
void read_user_locks(struct segment_reader *reader);

/* In the initializer of a lock_trace or a lock_wait: what it has in common with a struct lock. */
#define SAME_EVENT_AS(like)                                                                       \
    .process = (like).process, .space = (like).space, .event = (like).event, .lock = (like).lock, \
    .address = (like).address, .caller = (like).caller, .holder = (like).holder,                  \
    .stack = (like).stack

/* The rest is shared with waiters.c. */
struct lock_reader {
    struct segment_reader *segment;
    struct lock_namer namer;
    struct map rows;
    struct map holder_stacks; /* By lock and site. */
    struct leaders leaders;
};

/* NULL unless a sound one is there. */
const struct lock_record *lock_record_at(const struct lock_reader *reader, uint32_t offset);

/* A row with no figures. Its `event` is NULL if that was not asked for. */
struct lock lock_record_describe(struct lock_reader *reader, const struct lock_record *record,
                                 bool slept);

/* Adds a tally to the row that `like` describes, and returns that row's index, or UNKNOWN. */
int64_t lock_reader_add(struct lock_reader *reader, const struct lock *like,
                        const struct lock_tally *tally);

/* The waits that never ended, and the deadlocks among them. */
void read_lock_waiters(struct lock_reader *reader);
