/*
 * A wait may outlast several holders, and is divided among them by how long each held the lock.
 *
 * While any thread is in a lock's queue here, each release adds the time since the last to the
 * releasing call site's total. A waiter's shares are what the totals gain while it waits. Only
 * waits that are likely to be long join, so a lock that is held briefly pays nothing.
 */
#include "runtime/locks/state.h"
#include "runtime/ticks.h"

enum {
    QUEUES = 128,
    TRIES = 200, /* Past that its user has lost its CPU, or is the thread that we interrupted. */
};

/* From this length, a hold is worth its holder's stack, and a wait is worth dividing. */
#define LONG_HOLD_NS (200 * NS_PER_US)

static struct lock_queue {
    _Alignas(SEGMENT_LINE_BYTES) bool busy;
    int32_t waiters;
    uintptr_t address;
    int64_t forks;
    int64_t credited_ns; /* The instant up to which the totals go. */
    size_t count;
    struct {
        struct lock_site site;
        int64_t held_ns;
    } holders[QUEUE_HOLDERS];
} * queues;

bool lock_queues_prepare(void)
{
    if (!queues)
        RELEASE(queues, runtime_allocate(QUEUES * sizeof(*queues)));
    return queues;
}

/* NULL for as long as only one thread has used locks. */
static struct lock_queue *queue_of(uintptr_t address)
{
    struct lock_queue *table = ACQUIRE(queues);
    return table ? &table[hash_pair(address, 0) % QUEUES] : NULL;
}

static bool take(struct lock_queue *queue)
{
    for (int try = 0; try < TRIES; try++) {
        if (!LOAD(queue->busy) && !__atomic_test_and_set(&queue->busy, __ATOMIC_ACQUIRE))
            return true;
    }
    return false;
}

static void let_go(struct lock_queue *queue)
{
    __atomic_clear(&queue->busy, __ATOMIC_RELEASE);
}

/* The last place is for all the sites that have none of their own, and names nobody. */
static void credit(struct lock_queue *queue, const struct lock_site *holder, int64_t now_ns)
{
    struct lock_site site = {0};
    memcpy(site.frames, holder->frames, site_length(holder) * sizeof(*site.frames));
    size_t at = 0;
    while (at < queue->count && memcmp(&queue->holders[at].site, &site, sizeof(site)) != 0)
        at++;
    if (at == queue->count && at < QUEUE_HOLDERS) {
        queue->holders[at].site = at < QUEUE_HOLDERS - 1 ? site : (struct lock_site){0};
        queue->holders[queue->count++].held_ns = 0;
    }

    queue->holders[min64((int64_t)at, QUEUE_HOLDERS - 1)].held_ns +=
        max64(now_ns - queue->credited_ns, 0);
    queue->credited_ns = max64(now_ns, queue->credited_ns);
}

static bool is_awaited(const struct lock_queue *queue, uintptr_t address)
{
    return LOAD(queue->waiters) > 0 && LOAD(queue->address) == address &&
           LOAD(queue->forks) == locks.forks;
}

void lock_queue_join(struct lock_thread *thread, uintptr_t address, const struct lock_site *holder,
                     int64_t now_ns)
{
    struct lock_queue *queue = queue_of(address);
    if (!queue || thread->queue.address || !take(queue))
        return;

    if (LOAD(queue->waiters) <= 0 || queue->forks != locks.forks) {
        STORE(queue->waiters, 0);
        STORE(queue->address, address);
        STORE(queue->forks, locks.forks);
        queue->credited_ns = now_ns;
        queue->count = 0;
    } else if (queue->address == address && holder->frames[0]) {
        credit(queue, holder, now_ns);
    }

    if (queue->address == address) {
        __atomic_fetch_add(&queue->waiters, 1, __ATOMIC_RELAXED);
        thread->queue = (struct queue_place){address, locks.forks};
        for (size_t i = 0; i < queue->count; i++)
            thread->queue.held_ns[i] = queue->holders[i].held_ns;
    }
    let_go(queue);
}

void lock_queue_note_release(struct held_lock *hold, uintptr_t address)
{
    struct lock_queue *queue = queue_of(address);
    if (!queue || !is_awaited(queue, address) || runtime_is_off() || !take(queue))
        return;

    int64_t since_ns = queue->credited_ns;
    int64_t now_ns = time_sources.now_ns();
    if (is_awaited(queue, address))
        credit(queue, &hold->site, now_ns);
    let_go(queue);

    if (now_ns - since_ns >= LONG_HOLD_NS)
        lock_want_stack(hold, address, since_ns);
}

size_t lock_queue_leave(struct lock_thread *thread, uintptr_t address,
                        struct holder_share shares[QUEUE_HOLDERS])
{
    struct lock_queue *queue = queue_of(address);
    if (!queue || !address || thread->queue.address != address)
        return 0;
    thread->queue.address = 0;
    if (thread->queue.forks != locks.forks)
        return 0;

    size_t count = 0;
    if (take(queue)) {
        for (size_t i = 0; i < queue->count; i++) {
            int64_t held_ns = queue->holders[i].held_ns - thread->queue.held_ns[i];
            if (held_ns > 0)
                shares[count++] = (struct holder_share){queue->holders[i].site, held_ns};
        }
        let_go(queue);
    }

    /* Only a mutex shows at its release that others are waiting. */
    struct lock_stack *stack = &thread->stack;
    if (__atomic_sub_fetch(&queue->waiters, 1, __ATOMIC_RELAXED) > 0 && stack->depth < HELD_LIMIT)
        lock_want_release(&stack->held[stack->depth], address, time_sources.now_ns());
    return count;
}

static struct lock_entry *entry_with_holder(struct lock_thread *thread,
                                            const struct lock_record *like,
                                            const struct lock_site *holder)
{
    struct lock_key key;
    key.address = like->address;
    key.family = like->family % FAMILY_COUNT;
    key.activity = ACTIVITY_WAIT;
    key.holder = *holder;
    key.depth = min64(like->depth, COUNT_OF(key.frames));
    memcpy(key.frames, like->frames, key.depth * sizeof(*key.frames));
    return lock_entry_for(thread, &key);
}

void lock_entry_add_divided(struct lock_thread *thread, struct lock_entry *first,
                            const struct lock_sample *sample, const struct holder_share *shares,
                            size_t count)
{
    if (sample->duration_ns < LONG_HOLD_NS)
        count = 0;
    const struct holder_share *longest = shares;
    int64_t held_ns = 0;
    for (size_t i = 0; i < count; i++) {
        held_ns += shares[i].held_ns;
        longest = shares[i].held_ns > longest->held_ns ? &shares[i] : longest;
    }

    /* It is one wait, which is counted against the longest holder. The others get only time. */
    struct lock_entry *counted =
        count ? entry_with_holder(thread, first->record, &longest->site) : NULL;
    lock_entry_add(thread, counted ? counted : first, sample);
    for (size_t i = 0; counted && sample->duration_ns >= locks.settings.min_ns && i < count; i++) {
        struct lock_entry *other = &shares[i] == longest
                                       ? NULL
                                       : entry_with_holder(thread, first->record, &shares[i].site);
        if (!other)
            continue;

        double part = (double)shares[i].held_ns / (double)held_ns;
        int64_t total_ns = (int64_t)(part * (double)sample->duration_ns);
        int64_t spin_ns = (int64_t)(part * (double)sample->spin_ns);
        struct lock_tally *from = &counted->record->tallies[sample->slept];
        struct lock_tally *to = &other->record->tallies[sample->slept];
        BUMP(from->total_ns, -total_ns);
        BUMP(from->spin_ns, -spin_ns);
        BUMP(to->total_ns, total_ns);
        BUMP(to->spin_ns, spin_ns);
        BUMP(to->estimates, sample->estimated);
    }
}
