#include "runtime/regions/timeline.h"

#include "base/number.h"
#include "runtime/runtime.h"

#include <stdlib.h>

enum {
    FIRST_PART_SLOTS = 127,
    /* Small enough that backing its pages holds a thread up for tens of microseconds only. */
    LARGEST_PART_SLOTS = 4095,
    SPARED_SHARE = 4,
    SPARED_BYTES = 64 << 20,
};

struct ring_part {
    struct ring_record *record;
    int64_t slots;
    struct ring_part *next;
};

static int64_t slots_per_thread;

bool timeline_take_settings(void)
{
    const char *wanted = secure_getenv(TIMELINE_VARIABLE);
    if (!wanted || !number_parse(wanted, 1, TIMELINE_MOST_SLOTS, &slots_per_thread))
        slots_per_thread = 0;
    return slots_per_thread;
}

/* Regions and locks need the same shared memory, and matter more. */
static bool is_space_short(void)
{
    const struct commons *commons = runtime.segment.commons;
    return commons &&
           LOAD(commons->room_bytes) <
               min64((int64_t)LOAD(runtime.segment.header->used) / SPARED_SHARE, SPARED_BYTES) +
                   LARGEST_PART_SLOTS * (int64_t)sizeof(struct ring_slot);
}

static bool may_grow(const struct timeline *timeline)
{
    if (!timeline->slots)
        return true;
    return timeline->slots < slots_per_thread &&
           LOAD(runtime.timeline_slots) / TIMELINE_FULL_RINGS < slots_per_thread &&
           !is_space_short();
}

/* Under the lock. */
static struct ring_part *add_part(struct thread_state *self)
{
    struct timeline *timeline = &self->timeline;
    int64_t slots = min64(clamp64(timeline->slots, FIRST_PART_SLOTS, LARGEST_PART_SLOTS),
                          slots_per_thread - timeline->slots);
    struct ring_record *record =
        segment_append(&runtime.segment, sizeof(*record) + slots * sizeof(struct ring_slot));
    struct ring_part *part = record ? runtime_allocate(sizeof(*part)) : NULL;
    if (!part)
        return NULL;

    record->thread = self->record->head.offset;
    record_commit(&record->head, RECORD_RING);
    *part = (struct ring_part){record, slots, NULL};
    *(timeline->part ? &timeline->part->next : &timeline->first) = part;
    timeline->slots += slots;
    BUMP(runtime.timeline_slots, slots);
    return part;
}

static bool turn_to_next_part(struct thread_state *self)
{
    struct timeline *timeline = &self->timeline;
    timeline->closed = timeline->closed || !may_grow(timeline);
    if (!timeline->closed) {
        runtime_lock();
        timeline->closed = !add_part(self);
        runtime_unlock();
    }

    struct ring_part *part =
        timeline->part && timeline->part->next ? timeline->part->next : timeline->first;
    if (!part) {
        runtime_count_drop(DROP_NO_SPACE);
        return false;
    }

    timeline->part = part;
    timeline->record = part->record;
    timeline->next = part->record->slots;
    timeline->end = timeline->next + part->slots;
    return true;
}

static void add(struct thread_state *self, struct ring_slot event)
{
    if (self->timeline.next != self->timeline.end || turn_to_next_part(self))
        timeline_put(&self->timeline, event);
}

void timeline_add_call(struct thread_state *self, const struct node *node, int64_t ticks,
                       enum slot_kind kind)
{
    if (slots_per_thread)
        add(self, timeline_call(node->record, ticks, kind));
}

void timeline_add_wait(struct thread_state *self, enum state state, int64_t start_ns,
                       int64_t end_ns, const struct record *about)
{
    if (!slots_per_thread)
        return;
    uint32_t region = self->tree.top ? self->tree.top->record->head.offset : 0;
    add(self, (struct ring_slot){start_ns, end_ns - start_ns, region | (SLOT_WAIT + state),
                                 about ? about->offset : 0});
}
