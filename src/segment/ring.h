/*
 * A thread's timeline in a segment: a ring of slots, spread over records that grow in size.
 * A slot's kind is cleared before the rest is written and set after, so none is ever half true.
 * Slots say when they happened, so readers need not know where the ring begins.
 */
#pragma once

#include "segment/layout.h"

/* The slots that each thread may have. Unset, there is no timeline. */
#define TIMELINE_VARIABLE "SOJOURN_TIMELINE"

enum {
    TIMELINE_DEFAULT_SLOTS = 250000,
    TIMELINE_MOST_SLOTS = 10000000,
    TIMELINE_FULL_RINGS = 8, /* A process's rings stop growing at this many full ones. */
};

enum slot_kind {
    SLOT_EMPTY,
    SLOT_CALL, /* These two are in ticks. */
    SLOT_UNFINISHED_CALL,
    SLOT_WAIT, /* Plus a state. In nanoseconds. */
};

/* Offsets are whole lines, which leaves their low bits for the kind. */
enum {
    SLOT_KIND_MASK = SEGMENT_LINE_BYTES - 1
};

struct ring_slot {
    int64_t start;
    int64_t length;
    uint32_t region_and_kind;
    uint32_t about; /* The record of a wait's lock or collection, or 0. */
};

struct ring_record {
    struct record head;
    uint32_t thread;
    int64_t written; /* On all laps. */
    struct ring_slot slots[];
};
