/* The threads that use locks, and the search for a holder among them. */
#include "runtime/threads.h"
#include "base/number.h"
#include "model/records/lock.h"
#include "runtime/locks/hooks.h"
#include "runtime/locks/state.h"
#include "runtime/ticks.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TID_HINTS = 1 << 15,
    KEPT_CULPRITS = 64, /* Threads that ended holding a lock, for the deadlock that follows. */
};

struct lock_state locks;
__thread struct lock_stack *sjp_lock_stack __attribute__((tls_model("initial-exec")));

static struct lock_thread *all_threads;
static struct lock_thread *spare_threads;
static struct lock_thread *first_thread;
static struct lock_thread **by_tid; /* Made for the second, so it lacks the first. */
static int culprits;

void locks_take_settings(void)
{
    struct lock_settings *settings = &locks.settings;
    const char *cursor = secure_getenv(LOCKS_VARIABLE);
    cursor = cursor ? cursor : "";
    settings->events = known_or(number_scan(&cursor),
                                lock_events_of(LOCK_CONTENTION) | lock_events_of(LOCK_IMBALANCE));
    settings->histograms = known_or(number_scan(&cursor), false);
    settings->trace = known_or(number_scan(&cursor), false);
    settings->stack_depth =
        clamp64(known_or(number_scan(&cursor), DEFAULT_STACK_DEPTH), 1, STACK_DEPTH_LIMIT);
    settings->min_ns = known_or(number_scan(&cursor), 0);
    settings->record_limit = known_or(number_scan(&cursor), DEFAULT_LOCK_RECORDS);
}

void locks_describe(void)
{
    struct segment_header *header = runtime.segment.header;
    if (!LOAD(locks.measuring))
        return;
    STORE(header->lock_events, (uint32_t)locks.settings.events);
    STORE(header->lock_stack_depth, (uint32_t)locks.settings.stack_depth);

    const uint32_t states = 1U << STATE_SPIN | 1U << STATE_LOCK;
    STORE(header->locks_bypassed, LOAD(runtime.locks_bypassed));
    if (LOAD(runtime.locks_bypassed))
        __atomic_fetch_and(&header->measured_states, ~states, __ATOMIC_RELAXED);
    else
        __atomic_fetch_or(&header->measured_states, states, __ATOMIC_RELAXED);
}

void sjp_locks_bypassed(void)
{
    STORE(runtime.locks_bypassed, true);
    if (ACQUIRE(runtime.phase) == RUNTIME_RUNNING && !runtime_was_forked())
        locks_describe();
}

void sjp_locks_enable(void)
{
    if (!locks.settings.events || runtime_is_off())
        return;
    RELEASE(locks.measuring, true);
    if (ACQUIRE(runtime.phase) == RUNTIME_RUNNING && !runtime_was_forked())
        locks_describe();
}

struct thread_state *lock_enter(void)
{
    int result = runtime_enter();
    struct thread_state *self = result == 0 ? thread_self() : NULL;
    if (!self && result != -ENODEV)
        runtime_count_drop(DROP_LOCK_INTERRUPTED);
    if (!self && result == 0)
        runtime_leave();
    return self;
}

void lock_thread_update(struct lock_thread *thread)
{
    struct lock_stack *stack = &thread->stack;
    bool attentive = stack->checks_errors || stack->times_holds || thread->split.due;
    stack->fast_limit = attentive ? 0 : HELD_LIMIT;
}

static void take_tid(struct lock_thread *thread)
{
    DEBUG_ASSERT(thread == first_thread || by_tid);
    int32_t tid = gettid();
    STORE(thread->stack.tid, tid);
    if (thread != first_thread)
        RELEASE(by_tid[tid % TID_HINTS], thread);
    thread->split = (struct lock_split){0};
    thread->marked.start_ns = 0;
    thread->stack.watched_pc = 0;
    lock_thread_update(thread);
}

static bool prepare_for_several(void)
{
    if (!by_tid)
        RELEASE(by_tid, runtime_allocate(TID_HINTS * sizeof(struct lock_thread *)));
    return by_tid && lock_queues_prepare();
}

static struct lock_thread *new_thread(void)
{
    runtime_lock();
    struct lock_thread *thread = spare_threads;
    if (thread) {
        spare_threads = thread->next_spare;
    } else if ((!first_thread || prepare_for_several()) &&
               (thread = runtime_allocate(sizeof(*thread)))) {
        thread->stack.checks_errors = locks.settings.events & lock_events_of(LOCK_ERROR);
        thread->stack.times_holds = locks.settings.events & lock_events_of(LOCK_HOLD);
        thread->next = all_threads;
        RELEASE(all_threads, thread);
        if (!first_thread)
            RELEASE(first_thread, thread);
    }
    runtime_unlock();
    return thread;
}

static NEVER_INLINE void attach(void *unused)
{
    (void)unused;
    if (!lock_enter())
        return;

    struct lock_thread *thread = new_thread();
    if (thread) {
        stack_bounds_find_main();
        if (thread->stack.times_holds)
            ticks_prepare();
        take_tid(thread);
        sjp_lock_stack = &thread->stack;
    }
    runtime_leave();
}

struct lock_stack *sjp_lock_attach(void)
{
    if (!sjp_lock_stack && ACQUIRE(locks.measuring) && !local.exited && !local.busy &&
        !runtime_is_off())
        with_stack_room(attach, NULL);
    return sjp_lock_stack;
}

void locks_thread_ending(struct thread_state *self)
{
    struct lock_thread *thread = lock_thread_self();
    if (!thread)
        return;

    sjp_lock_stack = NULL;
    if (thread->split.unsettled_sleeps)
        lock_split_settle(&thread->split, self);
    if (thread->tables.waiter && thread->tables.forks == locks.forks)
        STORE(thread->tables.waiter->lock, 0); /* It was cancelled while it waited. */
    STORE(thread->awaited, 0);
    runtime_lock();
    if (thread->stack.depth && culprits < KEPT_CULPRITS) {
        culprits++;
    } else {
        STORE(thread->stack.tid, 0);
        STORE(thread->stack.depth, 0);
        thread->overflowed = false;
        thread->next_spare = spare_threads;
        spare_threads = thread;
    }
    runtime_unlock();
}

/* The other threads' stacks stay: in the child, their locks are held for ever. */
void locks_after_fork(void)
{
    locks.forks++;
    spare_threads = NULL;
    lock_modules_after_fork();
    lock_records_after_fork();
    if (sjp_lock_stack)
        take_tid(lock_thread_self());
}

/* Looks through a thread's first `count` entries, while the thread goes on changing them. */
static struct held_lock *read_site(struct lock_thread *thread, uint32_t count, uintptr_t address,
                                   struct lock_site *site)
{
    for (struct held_lock *hold = thread->stack.held; count-- > 0; hold++) {
        uintptr_t held = ACQUIRE(hold->address);
        if (!held)
            break;
        if (held != address)
            continue;
        *site = (struct lock_site){0};
        for (int i = 0; i < SITE_FRAMES && (i == 0 || site->frames[i - 1]); i++)
            site->frames[i] = ACQUIRE(hold->site.frames[i]);
        if (LOAD(hold->address) == address)
            return hold;
    }
    *site = (struct lock_site){0};
    return NULL;
}

static struct lock_thread *thread_of(int32_t tid)
{
    struct lock_thread *thread = ACQUIRE(first_thread);
    if (thread && LOAD(thread->stack.tid) == tid)
        return thread;

    struct lock_thread **hints = ACQUIRE(by_tid);
    thread = hints ? ACQUIRE(hints[(uint32_t)tid % TID_HINTS]) : NULL;
    if (!thread || LOAD(thread->stack.tid) == tid)
        return thread;
    for (thread = ACQUIRE(all_threads); thread && LOAD(thread->stack.tid) != tid;)
        thread = thread->next;
    return thread;
}

static bool holds(struct lock_thread *thread, uintptr_t address, struct lock_holder *holder)
{
    holder->hold =
        thread ? read_site(thread, LOAD(thread->stack.depth), address, &holder->site) : NULL;
    return holder->hold;
}

/* Whether they name one call site. If that was called from two, `site` loses its last frame. */
static bool agree(struct lock_site *site, const struct lock_site *other)
{
    size_t common = 0;
    while (common < SITE_FRAMES && site->frames[common] &&
           site->frames[common] == other->frames[common])
        common++;
    if (!common || site_length(site) > common + 1 || site_length(other) > common + 1)
        return false;
    if (common < SITE_FRAMES)
        site->frames[common] = 0;
    return true;
}

/* The lock is changing hands. The holder is among those that last used it, if they all agree. */
static struct lock_site find_last_site(const struct lock_thread *self, uintptr_t address)
{
    struct lock_site site = {0};
    for (struct lock_thread *thread = ACQUIRE(all_threads); thread; thread = thread->next) {
        struct lock_site other;
        if (thread == self || !LOAD(thread->stack.tid) || LOAD(thread->awaited) == address ||
            !read_site(thread, HELD_LIMIT, address, &other))
            continue;
        if (!site.frames[0])
            site = other;
        else if (!agree(&site, &other))
            return (struct lock_site){0};
    }
    return site;
}

struct lock_holder lock_find_holder(struct lock_thread *self, uintptr_t address, int32_t owner)
{
    struct lock_holder holder = {owner};
    struct lock_thread *thread = owner ? thread_of(owner) : self->last_holder;
    if (owner) {
        holder.hold = thread ? read_site(thread, HELD_LIMIT, address, &holder.site) : NULL;
        return holder;
    }

    if (!holds(thread, address, &holder)) {
        for (thread = ACQUIRE(all_threads); thread && !holds(thread, address, &holder);)
            thread = thread->next;
    }

    if (!thread)
        return (struct lock_holder){.site = find_last_site(self, address)};
    self->last_holder = thread;
    holder.tid = LOAD(thread->stack.tid);
    return holder;
}
