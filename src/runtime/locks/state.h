/* What the runtime's files on locks share. Functions are called inside the runtime unless noted. */
#pragma once

#include "runtime/locks/hold_clock.h"
#include "runtime/locks/locks.h"
#include "runtime/locks/split.h"
#include "runtime/runtime.h"

struct lock_entry {
    uint64_t key; /* A hash of all that tells records apart. */
    struct lock_record *record;
    struct lock_histogram_record *histogram;
};

enum {
    RECENT_HOLDS = 16
};

/* Points into the segment, so a forked child starts it afresh. */
struct lock_tables {
    int64_t forks;
    struct lock_entry **slots;
    size_t mask;
    size_t count;
    struct waiter_record *waiter;
    struct lock_trace_record *trace;
    size_t traced;
    struct lock_entry *recent_holds[RECENT_HOLDS];
    int64_t recent_unloads; /* When those were found. */
};

struct lock_key {
    uintptr_t address;
    enum lock_family family;
    enum lock_activity activity;
    struct lock_site holder;
    size_t depth;
    uint64_t frames[STACK_DEPTH_LIMIT + SITE_FRAMES];
};

enum {
    QUEUE_HOLDERS = 12
};

/* See handovers.c. */
struct queue_place {
    uintptr_t address; /* 0 outside a queue. */
    int64_t forks;
    int64_t held_ns[QUEUE_HOLDERS]; /* The holders' totals when it joined. */
};

/* Passes to a later thread when its own ends, records and all. */
struct lock_thread {
    struct lock_stack stack;
    struct lock_thread *next; /* Of all that there have been. */
    struct lock_thread *next_spare;
    struct lock_thread *last_holder;
    uintptr_t awaited;
    bool overflowed;
    struct lock_attempt marked; /* By sj_lock_wait_begin. */
    struct lock_tables tables;
    struct lock_split split;
    struct queue_place queue;
    struct hold_clock clock;
    int64_t asked_ns; /* When it last asked a holder for its stack. */

    /* See holder_stacks.c. */
    struct lock_key acquisition; /* The stack of the latest hold that was doubtful or watched. */
    uint64_t acquisition_path;
    struct lock_key release;
    int unasked_holds; /* At `watched_pc`, since a waiter last asked for one's stack. */
};

struct lock_state {
    struct lock_settings settings;
    bool measuring;
    int64_t forks;
    int64_t unloads;
};

extern struct lock_state locks;

/* Anywhere. */
static inline struct lock_thread *lock_thread_self(void)
{
    return (struct lock_thread *)sjp_lock_stack;
}

/* From outside: the calling thread's account, with the runtime entered. Or NULL, and it is not. */
struct thread_state *lock_enter(void);

/* Anywhere: lets the fast paths run unless something needs attention. */
void lock_thread_update(struct lock_thread *thread);

struct lock_holder {
    int32_t tid;            /* Or 0. */
    struct lock_site site;  /* Empty if it is not known. */
    struct held_lock *hold; /* Or NULL. Its thread goes on changing it. */
};

struct lock_holder lock_find_holder(struct lock_thread *thread, uintptr_t address, int32_t owner);

/* Anywhere, as are the next three: see holder_stacks.c. */
void lock_want_stack(struct held_lock *hold, uintptr_t address, int64_t now_ns);
void lock_want_release(struct held_lock *hold, uintptr_t address, int64_t now_ns);

/* Of a hold that is about to be attempted. `outer` is its site's last frame. */
void lock_study_site(struct held_lock *hold, uintptr_t address, const struct call_frame *outer,
                     bool doubtful);

/* Of a hold that needed attention, once it has been released. */
void lock_study_release(const struct held_lock *hold, const struct call_frame *caller);

/* Sets the key's stack. */
void lock_key_unwind(struct lock_key *key, const struct call_frame *caller);

/* NULL without space, which for an event is counted as a drop. */
struct lock_entry *lock_entry_for(struct lock_thread *thread, const struct lock_key *key);

struct lock_sample {
    int64_t start_ns;
    int64_t duration_ns;
    int64_t spin_ns;
    int64_t readers;
    bool slept;
    bool estimated;
};

void lock_entry_add(struct lock_thread *thread, struct lock_entry *entry,
                    const struct lock_sample *sample);

/* Of a hold that has been timed. */
void lock_add_hold(struct lock_thread *thread, const struct lock_release *release);

/* Anywhere: the same if its record was used a moment ago. Or else false. */
bool lock_add_recent_hold(struct lock_thread *thread, const struct lock_release *release);

struct holder_share {
    struct lock_site site;
    int64_t held_ns;
};

/* Under the runtime's lock, before a second thread uses locks. False without memory. */
bool lock_queues_prepare(void);

void lock_queue_join(struct lock_thread *thread, uintptr_t address, const struct lock_site *holder,
                     int64_t now_ns);

/* Anywhere, just before the release. */
void lock_queue_note_release(struct held_lock *hold, uintptr_t address);

/* Gives those that have held the lock since the thread joined its queue; none if it did not. */
size_t lock_queue_leave(struct lock_thread *thread, uintptr_t address,
                        struct holder_share shares[QUEUE_HOLDERS]);

/* lock_entry_add, for a wait that began with the holder of `first`. */
void lock_entry_add_divided(struct lock_thread *thread, struct lock_entry *first,
                            const struct lock_sample *sample, const struct holder_share *shares,
                            size_t count);

/* Makes sure that the segment says which files these addresses lie in. */
void lock_modules_note(const uint64_t *addresses, size_t count);
void lock_modules_after_fork(void);
void lock_records_after_fork(void);

/* Repeats in a forked child's segment the names that were given before the fork. */
void lock_names_inherit(void);

/* Zeroes if it is not known. */
void lock_origin_of(uintptr_t address, uint64_t frames[ORIGIN_FRAMES]);
