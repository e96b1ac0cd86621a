/* Who last woke whoever waits at an address, so that `sojourn` can follow a wait to its cause. */
#include "runtime/stacks/sampling_state.h"

static struct wakers_record *wakers;
static bool is_unwanted;

void wakers_after_fork(void)
{
    wakers = NULL;
    is_unwanted = false;
}

static NEVER_INLINE struct wakers_record *add_record(void)
{
    STORE(is_unwanted, !sampling_is_wanted());
    if (LOAD(is_unwanted) || runtime_is_brief_fork() || !sjp_may_call_kernel() ||
        runtime_enter() < 0)
        return NULL;

    runtime_lock();
    struct wakers_record *record = wakers;
    if (!record && (record = segment_append(&runtime.segment, sizeof(*record)))) {
        record_commit(&record->head, RECORD_WAKERS);
        RELEASE(runtime.segment.header->wakers, record->head.offset);
        RELEASE(wakers, record);
    }
    STORE(is_unwanted, !record);
    runtime_unlock();
    runtime_leave();
    return record;
}

static bool have_one_key(uint64_t a, uint64_t b)
{
    return (a ^ b) >> WAKER_TID_BITS == 0;
}

static ALWAYS_INLINE void note(uintptr_t address, enum waker_kind kind, bool shared, int64_t tid)
{
    /* A process with one thread and no shared objects has nobody to wake. */
    struct wakers_record *record = ACQUIRE(wakers);
    if (!record &&
        (LOAD(is_unwanted) || (!shared && !process_has_threads()) || !(record = add_record())))
        return;
    if (!tid && !local.self)
        return;

    /* Read first: a producer that signals again and again leaves the line shared. */
    struct waker *place = &record->places[waker_place(address)];
    uint64_t word = waker_key(address, kind) | (uint64_t)(tid ? tid : local.self->tid);
    uint64_t last = LOAD(place->key_and_tid);
    if (last == word && !shared)
        return;
    /* An address that many signal, such as a global lock's, must not push out another's note. */
    uint64_t earlier = LOAD(place->earlier);
    if (!earlier || !have_one_key(last, word) || have_one_key(earlier, word))
        STORE(place->earlier, last);
    STORE(place->key_and_tid, word);
    STORE(place->shared_ns, shared ? clock_now_ns() : 0);
    if (shared && !LOAD(runtime.segment.header->wakes_others))
        STORE(runtime.segment.header->wakes_others, true);
}

void sjp_note_waker(uintptr_t address, enum waker_kind kind, bool shared)
{
    note(address, kind, shared, 0);
}

void sjp_note_waker_as(uintptr_t address, int32_t tid)
{
    note(address, WAKER_WORD, false, tid);
}

uintptr_t sjp_note_barrier(uintptr_t address, int64_t now_ns)
{
    if (!local.self || runtime_was_forked())
        return 0;
    struct thread_activity *activity = &local.self->record->activity;
    uintptr_t previous = LOAD(activity->barrier);
    STORE(activity->barrier_ns, now_ns);
    STORE(activity->barrier, address);
    if (address)
        STORE(activity->team_barrier, address);
    return previous;
}
