#include "segment/reader.h"
#include "segment/ring.h"

struct ring_reader {
    struct segment_reader *reader;
    const char *kinds[STATE_COUNT]; /* A call's is under STATE_RUN. */
};

static struct event *add_event(const struct ring_reader *ring, int64_t thread, enum state state,
                               int64_t start_ns, int64_t end_ns)
{
    struct event *event = PROFILE_ADD(ring->reader->profile, events);
    if (event) {
        event->thread = thread;
        event->kind = ring->kinds[state];
        event->start_ns = start_ns;
        event->duration_ns = max64(end_ns - start_ns, 0);
    }
    return event;
}

/* The row that the record at `offset` became in a list of `count` rows, or UNKNOWN. */
static int64_t row_of(const struct segment_reader *reader, uint32_t offset, size_t count)
{
    if (!offset || offset % SEGMENT_LINE_BYTES ||
        offset + sizeof(struct record) > reader->image->size)
        return UNKNOWN;
    const struct record *record = (const void *)((const char *)reader->image->header + offset);
    int64_t row = reader_index(reader, record->kind, offset);
    return (size_t)row < count ? row : UNKNOWN;
}

static void read_wait(const struct ring_reader *ring, const struct ring_slot *slot, int64_t thread,
                      int64_t region, enum state state)
{
    const struct segment_reader *reader = ring->reader;
    int64_t start_ns = sane(slot->start) - reader->frame->epoch_ns;
    struct event *event = add_event(ring, thread, state, start_ns, start_ns + sane(slot->length));
    if (!event)
        return;
    event->region = region;
    if (state == STATE_GC)
        event->collection_id = row_of(reader, slot->about, reader->profile->collections.count);
    else
        event->lock_id = row_of(reader, slot->about, reader->profile->locks.count);
}

static void read_slot(const struct ring_reader *ring, const struct ring_slot *slot, int64_t thread)
{
    const struct segment_reader *reader = ring->reader;
    unsigned kind = slot->region_and_kind & SLOT_KIND_MASK;
    int64_t region = reader_index(reader, RECORD_REGION, slot->region_and_kind - kind);
    if (kind >= SLOT_WAIT + STATE_SPIN && kind <= SLOT_WAIT + STATE_GC)
        read_wait(ring, slot, thread, region, kind - SLOT_WAIT);
    if ((kind != SLOT_CALL && kind != SLOT_UNFINISHED_CALL) || !known(region))
        return;

    /* Both ends are rounded as instants, so that a call stays inside its caller. */
    struct event *event = add_event(ring, thread, STATE_RUN, reader_instant(reader, slot->start),
                                    reader_instant(reader, sane(slot->start) + sane(slot->length)));
    if (!event)
        return;
    event->region = region;
    event->open = kind == SLOT_UNFINISHED_CALL ? true : UNKNOWN;
}

static void read_open_calls(const struct ring_reader *ring)
{
    const struct segment_reader *reader = ring->reader;
    SEGMENT_FOR_EACH(region_record, record, reader->image, RECORD_REGION) {
        int64_t region = reader_index(reader, RECORD_REGION, record->head.offset);
        if (!known(region) || !region_record_is_open(record))
            continue;
        int64_t thread = reader->profile->regions.items[region].thread;
        int64_t end_ns = reader->contexts.items[thread - reader->first_thread].end_ns;
        struct event *event =
            add_event(ring, thread, STATE_RUN, reader_instant(reader, record->start),
                      end_ns - reader->frame->epoch_ns);
        if (!event)
            return;
        event->region = region;
        event->open = true;
    }
}

/* A ring keeps a region's latest calls, so they are numbered back from its total. */
static void number_calls(const struct ring_reader *ring, size_t first)
{
    struct profile *profile = ring->reader->profile;
    struct map numbers = {0};
    for (size_t i = profile->events.count; i-- > first;) {
        struct event *event = &profile->events.items[i];
        if (event->kind != ring->kinds[STATE_RUN] || known(event->open))
            continue;
        const struct region *region = &profile->regions.items[event->region];
        int64_t *number = map_at(&numbers, event->region, 0);
        if (!number) {
            profile->out_of_memory = true;
            break;
        }
        *number = known(*number) ? *number - 1 : region->calls - region->recursive_calls;
        event->call = *number > 0 ? *number : UNKNOWN;
    }
    map_free(&numbers);
}

void read_timeline(struct segment_reader *reader)
{
    struct profile *profile = reader->profile;
    if (!reader->image->header->has_timeline)
        return;

    struct ring_reader ring = {reader};
    for (int state = 0; state < STATE_COUNT; state++)
        ring.kinds[state] =
            profile_text(profile, state == STATE_RUN ? KIND_CALL : state_styles[state].name);
    size_t first = profile->events.count;
    int64_t written = 0;
    SEGMENT_FOR_EACH(ring_record, record, reader->image, RECORD_RING) {
        int64_t thread = reader_index(reader, RECORD_THREAD, record->thread);
        size_t slots = (record_bytes(&record->head) - sizeof(*record)) / sizeof(struct ring_slot);
        for (size_t i = 0; known(thread) && i < slots; i++)
            read_slot(&ring, &record->slots[i], thread);
        written = add_known(written, sane(record->written));
    }

    profile_drop(profile, DROPPED_EVENTS, written - (int64_t)(profile->events.count - first),
                 "keep more with --timeline-events");
    read_open_calls(&ring);
    if (profile->events.count == first)
        return;

    qsort(profile->events.items + first, profile->events.count - first, sizeof(struct event),
          event_compare);
    number_calls(&ring, first);
}
