/* The waits that were still going on when a process ended or was read, and their cycles. */
#include "instruments/locks/read_locks.h"

#include "base/number.h"

/* Threads are read one after another, so among briefer waits a cycle may be an illusion. */
#define SETTLED_WAIT_NS (10 * NS_PER_MS)

struct waiter {
    const struct waiter_record *record;
    const struct lock_record *lock;
    int64_t thread;
    int64_t waited_ns;
    /* The waiter that holds its lock, if there is one. */
    struct waiter *holder;
    const struct published_hold *hold;
    bool stuck;
    bool deadlocked;
};

typedef ARRAY(struct waiter) waiter_list;

static void gather(const struct lock_reader *reader, waiter_list *waiters)
{
    const struct segment_reader *segment = reader->segment;
    SEGMENT_FOR_EACH(waiter_record, record, segment->image, RECORD_LOCK_WAITER) {
        const struct lock_record *lock = lock_record_at(reader, record->lock);
        int64_t thread = reader_index(segment, RECORD_THREAD, record->thread);
        if (!lock || lock->activity != ACTIVITY_WAIT || !known(thread))
            continue;
        int64_t waited_ns =
            segment->contexts.items[thread - segment->first_thread].end_ns - sane(record->start_ns);
        if (waited_ns > 0)
            ARRAY_APPEND(waiters, {record, lock, thread, waited_ns,
                                   .stuck = !record->timed && waited_ns >= SETTLED_WAIT_NS});
    }
}

static const struct published_hold *hold_of(const struct waiter *holder, uint64_t address)
{
    for (int i = 0; i < holder->record->hold_count && i < PUBLISHED_HOLDS; i++) {
        if (holder->record->holds[i].address == address)
            return &holder->record->holds[i];
    }
    return NULL;
}

/* Of several readers, prefers one that is stuck. */
static void find_holder(struct waiter *waiter, const waiter_list *waiters)
{
    waiter->holder = NULL;
    FOR_EACH(other, waiters) {
        const struct published_hold *hold = hold_of(other, waiter->record->address);
        if (hold && (!waiter->holder || !waiter->holder->stuck)) {
            waiter->holder = other;
            waiter->hold = hold;
        }
    }
}

static void find_cycles(const waiter_list *waiters)
{
    /* A waiter is not stuck for good if nobody who holds its lock is. */
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH(waiter, waiters) {
            find_holder(waiter, waiters);
            bool stuck = waiter->stuck && waiter->holder && waiter->holder->stuck;
            changed |= stuck != waiter->stuck;
            waiter->stuck = stuck;
        }
    }

    FOR_EACH(waiter, waiters) {
        const struct waiter *at = waiter;
        for (size_t i = 0; waiter->stuck && !waiter->deadlocked && i < waiters->count; i++) {
            at = at->holder;
            waiter->deadlocked = at == waiter;
        }
    }
}

static int64_t move(struct breakdown *time, enum state from, enum state to, int64_t ns)
{
    if (!known(time->state_ns[from]) || !known(time->state_ns[to]))
        return 0;
    ns = min64(ns, time->state_ns[from]);
    time->state_ns[from] -= ns;
    time->state_ns[to] += ns;
    return ns;
}

/* The thread never got to claim this wait. Returns its part on a CPU. */
static int64_t book(struct breakdown *time, const struct waiter *waiter)
{
    int64_t ns = waiter->waited_ns;
    if (waiter->lock->family == FAMILY_SPIN) {
        int64_t spin_ns = move(time, STATE_RUN, STATE_SPIN, ns);
        move(time, STATE_READY, STATE_LOCK, ns - spin_ns);
        return spin_ns;
    }
    ns -= move(time, STATE_SLEEP, STATE_LOCK, ns);
    ns -= move(time, STATE_READY, STATE_LOCK, ns);
    return move(time, STATE_RUN, STATE_SPIN, ns);
}

static void add_wait(struct lock_reader *reader, const struct waiter *waiter)
{
    struct profile *profile = reader->segment->profile;
    struct lock like = lock_record_describe(reader, waiter->lock, true);
    struct lock_tally tally = {1, waiter->waited_ns, waiter->waited_ns, .estimates = 1};
    if (waiter->lock->family != FAMILY_BARRIER) {
        tally.spin_ns = book(&profile->threads.items[waiter->thread].time, waiter);
        for (int64_t at = like.region;
             known(at) && profile->regions.items[at].thread == waiter->thread;
             at = profile->regions.items[at].parent) {
            if (profile->regions.items[at].open > 0)
                book(&profile->regions.items[at].time, waiter);
        }
    }

    lock_reader_add(reader, &like, &tally);
    struct lock_wait *wait = like.event ? PROFILE_ADD(profile, lock_waits) : NULL;
    if (!wait)
        return;

    like.lock = lock_namer_lock(&reader->namer, waiter->record->address, waiter->lock);
    like.address = lock_namer_address(&reader->namer, waiter->record->address);
    *wait = (struct lock_wait){
        SAME_EVENT_AS(like),
        .tid = profile->threads.items[waiter->thread].tid,
        .holder_tid = waiter->record->holder_tid ? waiter->record->holder_tid : UNKNOWN,
        .waited_ns = waiter->waited_ns,
        .deadlocked = waiter->deadlocked,
    };
    if (waiter->holder) {
        wait->holder_tid = profile->threads.items[waiter->holder->thread].tid;
        wait->holder = lock_namer_site(&reader->namer,
                                       lock_namer_stack(&reader->namer, waiter->hold->site.frames,
                                                        SITE_FRAMES, 1, UINT32_MAX));
    }
}

void read_lock_waiters(struct lock_reader *reader)
{
    struct profile *profile = reader->segment->profile;
    waiter_list waiters = {0};
    gather(reader, &waiters);
    find_cycles(&waiters);
    int64_t deadlocked = 0;
    FOR_EACH(waiter, &waiters) {
        add_wait(reader, waiter);
        deadlocked += waiter->deadlocked;
    }

    const struct process *process = &profile->processes.items[reader->segment->process];
    if (deadlocked == 1)
        profile_warn(profile, "deadlock in %s (pid %s): a thread waits for a lock that it holds.",
                     process->name, format_integer(process->pid).text);
    else if (deadlocked)
        profile_warn(profile, "deadlock in %s (pid %s): %s threads wait for each other's locks.",
                     process->name, format_integer(process->pid).text,
                     format_count(deadlocked).text);
    ARRAY_FREE(&waiters);
}
