/*
 * The timeline: each thread's latest calls and waits, kept as they end.
 *
 * A ring starts at a thread's first event and grows as it fills, so a quiet thread costs little.
 * At its limit, or when space runs short, it closes and the oldest events are overwritten.
 */
#pragma once

#include "segment/ring.h"

struct node;
struct thread_state;

struct timeline {
    struct ring_slot *next; /* NULL until there is a ring, which is all that the fast paths ask. */
    struct ring_slot *end;
    struct ring_record *record;
    struct ring_part *part;
    struct ring_part *first;
    int64_t slots;
    bool closed;
};

/* Once, while the environment is still as it was given. Says whether there is a timeline. */
bool timeline_take_settings(void);

static ALWAYS_INLINE struct ring_slot timeline_call(const struct region_record *record,
                                                    int64_t ticks, enum slot_kind kind)
{
    return (struct ring_slot){LOAD(record->start), ticks, record->head.offset | kind};
}

/* There must be room: `next` is not `end`. */
static ALWAYS_INLINE void timeline_put(struct timeline *timeline, struct ring_slot event)
{
    struct ring_slot *slot = timeline->next++;
    STORE(slot->region_and_kind, SLOT_EMPTY);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    STORE(slot->start, event.start);
    STORE(slot->length, event.length);
    STORE(slot->about, event.about);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    STORE(slot->region_and_kind, event.region_and_kind);
    BUMP(timeline->record->written, 1);
}

/* The rest are called inside the runtime, and return at once if there is no timeline. */

void timeline_add_call(struct thread_state *self, const struct node *node, int64_t ticks,
                       enum slot_kind kind);

/*
 * A wait of the calling thread in spin, lock or gc, between two monotonic instants. `about` is
 * optional: a record whose reader gives reader_set_index its row of `locks`, or of `collections`.
 */
void timeline_add_wait(struct thread_state *self, enum state state, int64_t start_ns,
                       int64_t end_ns, const struct record *about);
