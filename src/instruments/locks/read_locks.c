#include "instruments/locks/read_locks.h"

#include "base/hash.h"

#define ESTIMATED_SPLIT "event\nspin_ns\nblock_ns"

static enum lock_event event_of(const struct lock_record *record, bool slept)
{
    static const enum lock_event events[FAMILY_COUNT][3] = {
        [FAMILY_MUTEX] = {EVENT_ADAPTIVE_SPIN, EVENT_ADAPTIVE_BLOCK, EVENT_ADAPTIVE_HOLD},
        [FAMILY_SPIN] = {EVENT_SPIN_SPIN, EVENT_SPIN_SPIN, EVENT_SPIN_HOLD},
        [FAMILY_READ] = {EVENT_RW_SPIN, EVENT_RW_BLOCK, EVENT_RW_HOLD},
        [FAMILY_WRITE] = {EVENT_RW_SPIN, EVENT_RW_BLOCK, EVENT_RW_HOLD},
        [FAMILY_BARRIER] = {EVENT_BARRIER_WAIT, EVENT_BARRIER_WAIT, EVENT_BARRIER_WAIT},
    };
    if (record->activity > ACTIVITY_HOLD)
        return record->activity == ACTIVITY_RELOCK ? EVENT_RELOCK : EVENT_FOREIGN_UNLOCK;
    return events[record->family][record->activity == ACTIVITY_HOLD ? 2 : slept];
}

const struct lock_record *lock_record_at(const struct lock_reader *reader, uint32_t offset)
{
    const struct lock_record *record =
        segment_record_at(reader->segment->image, offset, RECORD_LOCK, sizeof(*record));
    bool sound =
        record && record->family < FAMILY_COUNT && record->activity < ACTIVITY_COUNT &&
        sizeof(*record) + record->depth * sizeof(*record->frames) <= record_bytes(&record->head);
    return sound ? record : NULL;
}

struct lock lock_record_describe(struct lock_reader *reader, const struct lock_record *record,
                                 bool slept)
{
    const struct segment_header *header = reader->segment->image->header;
    struct profile *profile = reader->segment->profile;
    struct lock_namer *namer = &reader->namer;
    uint32_t as_of = record->head.offset;
    enum lock_event event = event_of(record, slept);
    struct lock lock;
    record_clear(LIST_locks, &lock);
    if (header->lock_events >> event & 1 && record->activity != ACTIVITY_HOLDER_STACK)
        lock.event = profile_text(profile, lock_event_types[event].name);
    if (record->family == FAMILY_READ || record->family == FAMILY_WRITE)
        lock.access =
            profile_text(profile, record->family == FAMILY_READ ? ACCESS_READ : ACCESS_WRITE);
    lock.process = reader->segment->process;
    lock.space = profile_text(profile, SPACE_USER);
    lock.lock = lock_namer_lock(namer, record->address, record);
    lock.address = lock_namer_address(namer, record->address);
    lock.stack = lock_namer_stack(namer, record->frames, record->depth,
                                  max64(header->lock_stack_depth, 1), as_of);
    lock.caller = lock_namer_site(namer, lock.stack);
    lock.holder = lock_namer_site(
        namer, lock_namer_stack(namer, record->holder.frames, SITE_FRAMES, 1, as_of));
    lock.region = reader_index(reader->segment, RECORD_REGION, record->region);
    return lock;
}

static void add_tally(struct profile *profile, struct lock *row, const struct lock_tally *tally)
{
    enum lock_class class = lock_event_types[lock_event_named(row->event)].class;
    int64_t total_ns = sane(tally->total_ns);
    int64_t spin_ns = min64(sane(tally->spin_ns), total_ns);
    row->count = add_known(row->count, sane(tally->count));
    if (class == LOCK_ERROR)
        return;

    row->total_ns = add_known(row->total_ns, total_ns);
    row->max_ns = max64(row->max_ns, sane(tally->max_ns));
    if (class != LOCK_CONTENTION)
        return;

    row->spin_ns = add_known(row->spin_ns, spin_ns);
    row->block_ns = add_known(row->block_ns, total_ns - spin_ns);
    if (tally->readers > 0)
        row->readers = add_known(row->readers, sane(tally->readers));
    if (tally->estimates)
        row->estimated = profile_text(profile, ESTIMATED_SPLIT);
}

int64_t lock_reader_add(struct lock_reader *reader, const struct lock *like,
                        const struct lock_tally *tally)
{
    struct profile *profile = reader->segment->profile;
    if (!like->event)
        return UNKNOWN;

    const void *const identity[] = {like->event,   like->access, like->lock,
                                    like->address, like->holder, (const void *)like->stack};
    int64_t *slot = map_at(&reader->rows, hash_bytes(identity, sizeof(identity)), like->region);
    struct lock *added = slot && !known(*slot) ? PROFILE_ADD(profile, locks) : NULL;
    if (added) {
        *added = *like;
        *slot = (int64_t)profile->locks.count - 1;
    }

    if (!slot || !known(*slot)) {
        profile->out_of_memory = true;
        return UNKNOWN;
    }
    add_tally(profile, &profile->locks.items[*slot], tally);
    return *slot;
}

static void add_histogram(struct profile *profile, struct lock *row, const int64_t *counts)
{
    for (int power = 0; known(row->total_ns) && power < DURATION_POWERS; power++)
        profile->out_of_memory |= !histogram_add(&row->histogram, &profile->pool,
                                                 INT64_C(3) << power >> 1, sane(counts[power]));
}

static uint64_t hold_identity(const struct lock_record *record)
{
    size_t bytes = site_length(&record->holder) * sizeof(*record->holder.frames);
    return hash_pair(record->address, hash_bytes(record->holder.frames, bytes));
}

/* For each lock and site, the stack that was waited for longest. */
static void read_holder_stacks(struct lock_reader *reader)
{
    const struct segment_image *image = reader->segment->image;
    SEGMENT_FOR_EACH(lock_record, record, image, RECORD_LOCK) {
        if (record->activity != ACTIVITY_HOLDER_STACK ||
            !lock_record_at(reader, record->head.offset))
            continue;
        int64_t stack =
            lock_namer_stack(&reader->namer, record->frames, record->depth,
                             max64(image->header->lock_stack_depth, 1), record->head.offset);
        uint64_t hold = hold_identity(record);
        int64_t ns = sane(record->tallies[false].total_ns);
        int64_t *slot = known(stack) && known(leaders_add(&reader->leaders, hold, stack, ns))
                            ? map_at(&reader->holder_stacks, hold, 0)
                            : NULL;
        if (slot)
            *slot = stack;
    }
}

/* A row merges the callers of its holder, and shows the one behind most of its waiting. */
static void offer_holder_stack(struct lock_reader *reader, int64_t index,
                               const struct lock_record *record, int64_t waited_ns)
{
    struct lock *row = &reader->segment->profile->locks.items[index];
    int64_t stack = map_get(&reader->holder_stacks, hold_identity(record), 0);
    if (row->holder && record->activity == ACTIVITY_WAIT &&
        lock_namer_site(&reader->namer, stack) == row->holder &&
        known(leaders_add(&reader->leaders, index, stack, sane(waited_ns))))
        row->holder_stack = stack;
}

static void mark_holder_stacks(const struct lock_reader *reader, size_t first_row)
{
    struct profile *profile = reader->segment->profile;
    for (size_t i = first_row; i < profile->locks.count; i++) {
        struct lock *row = &profile->locks.items[i];
        if (known(row->holder_stack))
            row->estimated = profile_text(profile, row->estimated ? ESTIMATED_SPLIT "\nholder_stack"
                                                                  : "holder_stack");
    }
}

static void read_records(struct lock_reader *reader)
{
    const struct segment_image *image = reader->segment->image;
    struct profile *profile = reader->segment->profile;
    struct map histograms = {0};
    SEGMENT_FOR_EACH(lock_histogram_record, histogram, image, RECORD_LOCK_HISTOGRAM)
        map_put(&histograms, histogram->lock, 0, (int64_t)histogram);

    SEGMENT_FOR_EACH(lock_record, record, image, RECORD_LOCK) {
        int64_t histogram = map_get(&histograms, record->head.offset, 0);
        for (int slept = 0; slept < 2 && lock_record_at(reader, record->head.offset); slept++) {
            /* A holder that had a lesser share of waits has time, but no count. */
            if (record->tallies[slept].count <= 0 &&
                (record->activity != ACTIVITY_WAIT || record->tallies[slept].total_ns <= 0))
                continue;
            struct lock like = lock_record_describe(reader, record, slept);
            int64_t row = lock_reader_add(reader, &like, &record->tallies[slept]);
            if (!known(row))
                continue;
            reader_set_index(reader->segment, &record->head, row);
            offer_holder_stack(reader, row, record, record->tallies[slept].total_ns);
            if (known(histogram))
                add_histogram(profile, &profile->locks.items[row],
                              ((const struct lock_histogram_record *)histogram)->counts[slept]);
        }
    }
    map_free(&histograms);
}

static void add_trace(struct lock_reader *reader, const struct traced_event *event)
{
    const struct lock_record *record = lock_record_at(reader, event->lock);
    struct lock like =
        record ? lock_record_describe(reader, record, event->slept) : (struct lock){0};
    struct lock_trace *trace =
        like.event ? PROFILE_ADD(reader->segment->profile, lock_traces) : NULL;
    if (!trace)
        return;

    bool waited = record->activity == ACTIVITY_WAIT && record->family != FAMILY_BARRIER;
    *trace = (struct lock_trace){
        SAME_EVENT_AS(like),
        .tid = event->tid,
        .start_ns = sane(event->start_ns) - reader->segment->frame->epoch_ns,
        .duration_ns = record->activity <= ACTIVITY_HOLD ? sane(event->duration_ns) : UNKNOWN,
        .spin_ns = waited ? sane(event->spin_ns) : UNKNOWN,
    };
}

static int compare_starts(const void *left, const void *right)
{
    return compare64(((const struct lock_trace *)left)->start_ns,
                     ((const struct lock_trace *)right)->start_ns);
}

static void read_traces(struct lock_reader *reader)
{
    struct profile *profile = reader->segment->profile;
    size_t first = profile->lock_traces.count;
    SEGMENT_FOR_EACH(lock_trace_record, record, reader->segment->image, RECORD_LOCK_TRACE) {
        for (size_t i = 0; i < TRACES_PER_RECORD; i++)
            add_trace(reader, &record->events[i]);
    }
    if (profile->lock_traces.count > first)
        qsort(profile->lock_traces.items + first, profile->lock_traces.count - first,
              sizeof(struct lock_trace), compare_starts);
}

static void add_watch(struct profile *profile, uint32_t events)
{
    const char *space = profile_text(profile, SPACE_USER);
    int64_t run = (int64_t)profile->runs.count - 1;
    FOR_EACH(watch, &profile->lock_watches) {
        if (watch->space == space && watch->run == run)
            return;
    }

    struct lock_watch *watch = PROFILE_ADD(profile, lock_watches);
    if (!watch)
        return;
    watch->run = run;
    watch->space = space;
    watch->scope = profile_text(profile, SCOPE_COMMAND);
    watch->events = lock_event_names(profile, events);
}

void read_user_locks(struct segment_reader *segment)
{
    if (!segment->image->header->lock_events)
        return;
    struct lock_reader reader = {segment, {segment->image, segment->profile}};
    size_t first_row = segment->profile->locks.count;
    add_watch(segment->profile, segment->image->header->lock_events);
    lock_namer_prepare(&reader.namer);
    read_holder_stacks(&reader);
    read_records(&reader);
    read_traces(&reader);
    read_lock_waiters(&reader);
    mark_holder_stacks(&reader, first_row);
    lock_namer_free(&reader.namer);
    map_free(&reader.rows);
    map_free(&reader.holder_stacks);
    segment->profile->out_of_memory |= reader.leaders.out_of_memory;
    leaders_free(&reader.leaders);
}
