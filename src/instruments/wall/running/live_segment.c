#include "instruments/wall/running/live_segment.h"

#include "segment/image.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool live_segment_open(struct live_segment *segment, const char *path, int descriptor,
                       int64_t start, size_t limit)
{
    size_t size = getpagesize();
    uint64_t magic = 0;
    if (limit < size || pread(descriptor, &magic, sizeof(magic), start) < 0 ||
        magic != SEGMENT_MAGIC)
        return false;
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, start);
    if (mapping == MAP_FAILED)
        return false;

    *segment = (struct live_segment){
        .header = mapping,
        .mapped = size,
        .limit = limit,
        .path = strdup(path),
        .start = start,
        .scanned = round_up(sizeof(struct segment_header), SEGMENT_LINE_BYTES),
    };
    return true;
}

void live_segment_close(struct live_segment *segment)
{
    if (segment->header)
        munmap(segment->header, segment->mapped);
    if (segment->annex)
        munmap(segment->annex, SEGMENT_ANNEX_BYTES);
    free(segment->path);
    ARRAY_FREE(&segment->threads);
    map_free(&segment->offset_of_tid);
    *segment = (struct live_segment){0};
}

/* All that is in use now. It may move the header. */
static struct segment_image image_of(struct live_segment *segment)
{
    size_t used = clamp64(ACQUIRE(segment->header->used), 0, (int64_t)segment->limit);
    if (used > segment->mapped) {
        size_t size = min64((int64_t)round_up(2 * used, getpagesize()), (int64_t)segment->limit);
        void *mapping = mremap(segment->header, segment->mapped, size, MREMAP_MAYMOVE);
        if (mapping != MAP_FAILED) {
            segment->header = mapping;
            segment->mapped = size;
        }
    }
    return (struct segment_image){segment->header, min64((int64_t)used, (int64_t)segment->mapped)};
}

static void find_threads(struct live_segment *segment, const struct segment_image *image)
{
    const size_t lines =
        round_up(sizeof(struct thread_record), SEGMENT_LINE_BYTES) / SEGMENT_LINE_BYTES;
    while (segment->scanned + SEGMENT_LINE_BYTES <= image->size) {
        struct record record;
        memcpy(&record, (const char *)image->header + segment->scanned, sizeof(record));
        if (record.offset != segment->scanned || !record.lines)
            return;

        bool may_be_thread = record.lines == lines &&
                             (record.kind == RECORD_THREAD || record.kind == RECORD_UNFINISHED);
        uint32_t *kept = may_be_thread ? ARRAY_PUSH(&segment->threads) : NULL;
        if (kept)
            *kept = record.offset;
        segment->scanned += record_bytes(&record);
    }
}

static const struct thread_record *thread_at(const struct segment_image *image, int64_t offset)
{
    return segment_record_at(image, known_or(offset, 0), RECORD_THREAD,
                             sizeof(struct thread_record));
}

static bool is_live_thread(const struct thread_record *record, int64_t own_tid)
{
    return record && LOAD(record->tid) == own_tid && !LOAD(record->ended);
}

const struct thread_record *live_segment_thread(struct live_segment *segment, int64_t own_tid)
{
    struct segment_image image = image_of(segment);
    const struct thread_record *record =
        thread_at(&image, map_get(&segment->offset_of_tid, own_tid, 0));
    if (is_live_thread(record, own_tid))
        return record;

    /* Records pass from thread to thread, so the index would grow with those that have ended. */
    find_threads(segment, &image);
    if (segment->offset_of_tid.count > 2 * segment->threads.count)
        map_free(&segment->offset_of_tid);
    for (size_t i = segment->threads.count; i-- > 0;) {
        record = thread_at(&image, segment->threads.items[i]);
        if (!is_live_thread(record, own_tid))
            continue;
        int64_t *place = map_at(&segment->offset_of_tid, own_tid, 0);
        if (place)
            *place = segment->threads.items[i];
        return record;
    }
    return NULL;
}

static bool is_refusal(uint32_t state)
{
    return state > TIMER_RUNNING && state < TIMER_STATE_COUNT;
}

enum timer_state live_segment_refusal(struct live_segment *segment)
{
    uint32_t state = LOAD(segment->header->timers_stopped);
    if (is_refusal(state))
        return state;

    struct segment_image image = image_of(segment);
    find_threads(segment, &image);
    FOR_EACH(offset, &segment->threads) {
        const struct thread_record *record = thread_at(&image, *offset);
        if (record && is_refusal(state = LOAD(record->timer)))
            return state;
    }
    return TIMER_UNSET;
}

static bool map_annex(struct live_segment *segment)
{
    size_t offset = ACQUIRE(segment->header->annex);
    if (!offset || offset + SEGMENT_ANNEX_BYTES > segment->limit || !segment->path)
        return false;
    int descriptor = open(segment->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return false;

    void *annex = mmap(NULL, SEGMENT_ANNEX_BYTES, PROT_READ, MAP_SHARED, descriptor,
                       segment->start + (int64_t)offset);
    close(descriptor);
    segment->annex = annex == MAP_FAILED ? NULL : annex;
    return segment->annex;
}

static const struct stack_sample *slot_at(const struct live_segment *segment, unsigned slot)
{
    return (const void *)(segment->annex + (size_t)slot * SAMPLE_SLOT_BYTES);
}

static unsigned oldest_slot(const struct live_segment *segment, uint64_t ready)
{
    unsigned oldest = __builtin_ctzll(ready);
    for (; ready; ready &= ready - 1) {
        unsigned slot = __builtin_ctzll(ready);
        if (slot_at(segment, slot)->at_ns < slot_at(segment, oldest)->at_ns)
            oldest = slot;
    }
    return oldest;
}

void live_segment_drain(struct live_segment *segment, stack_sample_taker *take, void *context)
{
    uint64_t ready = ACQUIRE(segment->header->slots_ready);
    if (!ready || (!segment->annex && !map_annex(segment)))
        return;

    while (ready) {
        unsigned slot = oldest_slot(segment, ready);
        struct stack_sample head = *slot_at(segment, slot);
        unsigned count = clamp64(head.slots, 1, min64(SAMPLE_SLOTS - slot, SAMPLE_SLOTS / 2));
        if (head.size <= (size_t)count * SAMPLE_SLOT_BYTES - sizeof(head))
            take(context, &head, slot_at(segment, slot)->bytes);

        ready &= ~(UINT64_C(1) << slot);
        __atomic_fetch_and(&segment->header->slots_ready, ~(UINT64_C(1) << slot), __ATOMIC_RELAXED);
        __atomic_fetch_and(&segment->header->slots_taken, ~(((UINT64_C(1) << count) - 1) << slot),
                           __ATOMIC_RELEASE);
    }
}

/* The tid in a waker's word, if that is of an object which begins `back` bytes before the futex. */
static int64_t waker_in(uint64_t word, uint64_t futex_address, size_t back)
{
    static const size_t sizes[] = {[WAKER_WORD] = sizeof(uint32_t),
                                   [WAKER_BARRIER] = sizeof(pthread_barrier_t),
                                   [WAKER_CONDITION] = sizeof(pthread_cond_t)};
    uint64_t tid = word & ((UINT64_C(1) << WAKER_TID_BITS) - 1);
    for (enum waker_kind kind = 0; tid && kind < COUNT_OF(sizes); kind++) {
        if (back < sizes[kind] && word - tid == waker_key(futex_address - back, kind))
            return (int64_t)tid;
    }
    return UNKNOWN;
}

struct last_wake live_segment_waker(struct live_segment *segment, uint64_t futex_address)
{
    uint32_t offset = ACQUIRE(segment->header->wakers);
    struct segment_image image = image_of(segment);
    const struct wakers_record *record =
        segment_record_at(&image, offset, RECORD_WAKERS, sizeof(*record));

    for (size_t back = 0; record && back < sizeof(pthread_cond_t); back += sizeof(uint32_t)) {
        const struct waker *place = &record->places[waker_place(futex_address - back)];
        int64_t tid = waker_in(LOAD(place->key_and_tid), futex_address, back);
        int64_t earlier_tid = waker_in(LOAD(place->earlier), futex_address, back);
        if (known(tid))
            return (struct last_wake){tid, LOAD(place->shared_ns), earlier_tid};
        if (known(earlier_tid))
            return (struct last_wake){earlier_tid, 0, UNKNOWN};
    }
    return (struct last_wake){UNKNOWN, 0, UNKNOWN};
}
