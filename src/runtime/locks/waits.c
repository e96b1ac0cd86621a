/* Waits, holds and errors, from the agent's calls to the records, the ledger and the probes. */
#include "runtime/locks/state.h"
#include "runtime/ticks.h"

#ifdef HAVE_SDT
#include <sys/sdt.h>
/* A probe's name is a C identifier, in which two underscores stand for a dash. */
#define PROBE(name, address, ns) STAP_PROBE2(lockstat, name, address, ns)
#else
#define PROBE(name, address, ns) ((void)(address), (void)(ns))
#endif

#define LIKELY_LONG_NS (200 * NS_PER_US)
/* For a holder's stack. A wait that is likely to be long always asks. */
#define ASKING_PERIOD_NS NS_PER_MS
/* A region may end before the lock is released, and must not get this much queueing twice. */
#define SETTLE_AT_ONCE_NS NS_PER_MS

static void publish_wait(struct lock_thread *thread, const struct thread_state *self,
                         const struct lock_attempt *attempt, int32_t holder_tid)
{
    DEBUG_ASSERT(&thread->stack == sjp_lock_stack && attempt->start_ns);
    struct thread_activity *activity = &self->record->activity;
    if (attempt->family == FAMILY_BARRIER) {
        STORE(activity->barrier_ns, attempt->start_ns);
        STORE(activity->barrier, attempt->address);
        if (attempt->address == ADDRESS_OF_TEAM_BARRIER)
            STORE(activity->team_barrier, attempt->address);
    } else {
        STORE(activity->awaited, attempt->address);
        STORE(activity->waiting, !LOAD(runtime.locks_bypassed));
    }

    struct waiter_record *waiter = thread->tables.waiter;
    if (!waiter) {
        waiter = thread->tables.waiter = runtime_append(sizeof(*waiter));
        if (!waiter)
            return;
        record_commit(&waiter->head, RECORD_LOCK_WAITER);
    }
    uint32_t count = (uint32_t)min64(thread->stack.depth, PUBLISHED_HOLDS);
    const struct held_lock *holds = &thread->stack.held[thread->stack.depth - count];
    for (uint32_t i = 0; i < count; i++) {
        waiter->holds[i] = (struct published_hold){holds[i].address, holds[i].site};
        lock_modules_note(holds[i].site.frames, SITE_FRAMES);
    }
    waiter->hold_count = count;
    waiter->thread = self->record->head.offset;
    waiter->address = attempt->address;
    waiter->start_ns = attempt->start_ns;
    waiter->holder_tid = holder_tid;
    waiter->timed = attempt->timed;
    RELEASE(waiter->lock, attempt->entry->record->head.offset);
}

static void withdraw_wait(struct lock_thread *thread, const struct lock_attempt *attempt)
{
    STORE(thread->awaited, 0);
    if (local.self) {
        STORE(local.self->record->activity.waiting, false);
        STORE(local.self->record->activity.barrier, 0);
    }
    if (attempt->forks == locks.forks && thread->tables.waiter)
        STORE(thread->tables.waiter->lock, 0);
}

/* As is the first of its record. */
static bool is_likely_long(const struct lock_entry *entry)
{
    const struct lock_tally *tallies = entry->record->tallies;
    return tallies[true].total_ns / LIKELY_LONG_NS >= tallies[true].count + tallies[false].count;
}

static bool spins_long(const struct lock_entry *entry)
{
    const struct lock_tally *tallies = entry->record->tallies;
    return tallies[false].total_ns / LIKELY_LONG_NS >= tallies[true].count + tallies[false].count;
}

static void set_body(struct lock_key *key, uintptr_t body)
{
    key->depth = 1;
    key->frames[0] = body + 1; /* As if it were a return address. */
}

/* The arguments of a call that with_stack_room may move to another stack. */
struct wait_call {
    struct lock_attempt *attempt;
    const struct call_frame *caller;
};

static NEVER_INLINE void begin_wait(void *context)
{
    struct lock_attempt *attempt = ((const struct wait_call *)context)->attempt;
    const struct call_frame *caller = ((const struct wait_call *)context)->caller;
    struct lock_thread *thread = lock_thread_self();
    int64_t now_ns =
        attempt->start_ns || runtime_is_off() ? attempt->start_ns : time_sources.now_ns();
    attempt->start_ns = 0;

    /* The locks that a program's own lock uses while it waits are part of that wait. */
    struct thread_state *self = thread->marked.start_ns ? NULL : lock_enter();
    if (!self)
        return;

    attempt->start_ns = now_ns;
    attempt->forks = locks.forks;
    bool is_lock = attempt->family != FAMILY_BARRIER;
    struct lock_key key;
    key.address = attempt->address;
    key.family = attempt->family;
    key.activity = ACTIVITY_WAIT;
    struct lock_holder holder = {0};
    if (is_lock) {
        holder = lock_find_holder(thread, key.address, attempt->owner);
        if (now_ns - thread->asked_ns >= ASKING_PERIOD_NS) {
            thread->asked_ns = now_ns;
            lock_want_stack(holder.hold, key.address, now_ns);
        }
        STORE(thread->awaited, key.address);
        lock_split_begin(&thread->split, attempt);
    }

    key.holder = holder.site;
    if (attempt->body)
        set_body(&key, attempt->body);
    else
        lock_key_unwind(&key, caller);
    attempt->entry = lock_entry_for(thread, &key);
    bool likely_long = attempt->entry && is_likely_long(attempt->entry);
    if (is_lock && (likely_long || (attempt->entry && spins_long(attempt->entry)))) {
        lock_queue_join(thread, key.address, &holder.site, now_ns);
        lock_want_release(holder.hold, key.address, now_ns);
    }

    if (attempt->entry)
        publish_wait(thread, self, attempt, holder.tid);
    if (is_lock && known(attempt->cpu_ns))
        lock_split_prepared(&thread->split, self, attempt, likely_long);
    runtime_leave();
}

void sjp_lock_wait_begin(struct lock_attempt *attempt, const struct call_frame *caller)
{
    if (!with_stack_room(begin_wait, &(struct wait_call){attempt, caller}))
        attempt->start_ns = 0;
}

/* Out of line, so that each probe exists once. */
static NEVER_INLINE void fire_probe(enum lock_family family, bool slept, uintptr_t address,
                                    int64_t ns)
{
    if (family == FAMILY_SPIN)
        PROBE(spin__spin, address, ns);
    else if (family == FAMILY_MUTEX && slept)
        PROBE(adaptive__block, address, ns);
    else if (family == FAMILY_MUTEX)
        PROBE(adaptive__spin, address, ns);
    else if (slept)
        PROBE(rw__block, address, ns);
    else
        PROBE(rw__spin, address, ns);
}

static void book_wait(struct lock_thread *thread, struct thread_state *self,
                      const struct lock_attempt *attempt, struct lock_sample *sample)
{
    int64_t end_ns = sample->start_ns + sample->duration_ns;
    struct wait_parts parts = lock_split_end(&thread->split, attempt, end_ns);
    sample->duration_ns = parts.length_ns;
    sample->start_ns = end_ns - parts.length_ns;
    sample->spin_ns = sample->duration_ns - parts.off_cpu_ns;
    sample->slept = parts.slept;
    sample->estimated = parts.estimated;
    ledger_claim_wait(self, sample->spin_ns, parts.off_cpu_ns, parts.ready_ns);
    timeline_add_wait(self, parts.slept ? STATE_LOCK : STATE_SPIN, sample->start_ns, end_ns,
                      attempt->entry ? &attempt->entry->record->head : NULL);
    fire_probe(attempt->family, parts.slept, attempt->address, sample->duration_ns);
}

struct wait_result {
    const struct lock_attempt *attempt;
    enum lock_outcome outcome;
};

static NEVER_INLINE void end_wait(void *context)
{
    const struct lock_attempt *attempt = ((const struct wait_result *)context)->attempt;
    enum lock_outcome outcome = ((const struct wait_result *)context)->outcome;
    struct lock_thread *thread = lock_thread_self();
    if (!thread || runtime_enter() < 0)
        return;

    struct thread_state *self = local.self;
    struct lock_sample sample = {.start_ns = attempt->start_ns, .readers = attempt->readers};
    sample.duration_ns = max64(time_sources.now_ns() - attempt->start_ns, 0);
    withdraw_wait(thread, attempt);
    struct holder_share shares[QUEUE_HOLDERS];
    size_t holders = lock_queue_leave(thread, attempt->address, shares);
    if (attempt->forks == locks.forks && outcome != OUTCOME_REFUSED) {
        if (attempt->family != FAMILY_BARRIER)
            book_wait(thread, self, attempt, &sample);
        if (attempt->entry)
            lock_entry_add_divided(thread, attempt->entry, &sample, shares, holders);
    }
    if (thread->split.due) {
        if (outcome != OUTCOME_TAKEN ||
            (self->ledger.open && sample.duration_ns >= SETTLE_AT_ONCE_NS))
            lock_split_settle(&thread->split, self);
        lock_thread_update(thread);
    }
    runtime_leave();
}

void sjp_lock_wait_end(const struct lock_attempt *attempt, enum lock_outcome outcome)
{
    if (attempt->start_ns)
        with_stack_room(end_wait, &(struct wait_result){attempt, outcome});
}

static bool is_timed(const struct lock_release *release)
{
    return known(release->held_ns) && release->held_ns >= locks.settings.min_ns;
}

static NEVER_INLINE void book_release(void *release)
{
    struct lock_thread *thread = lock_thread_self();
    struct thread_state *self = lock_enter();
    if (!self)
        return;

    if (is_timed(release))
        lock_add_hold(thread, release);
    if (thread->split.due)
        lock_split_settle(&thread->split, self);
    runtime_leave();
}

void sjp_lock_released(const struct lock_release *release, const struct call_frame *caller)
{
    struct lock_thread *thread = lock_thread_self();
    if (release->hold.wanted_ns)
        lock_study_release(&release->hold, caller);
    if (thread->split.due || (is_timed(release) && !lock_add_recent_hold(thread, release)))
        with_stack_room(book_release, (void *)release);
    lock_thread_update(thread);
}

struct misuse {
    uintptr_t address;
    enum lock_family family;
    enum lock_activity activity;
    const struct call_frame *caller;
};

static NEVER_INLINE void book_error(void *context)
{
    const struct misuse *misuse = context;
    struct lock_thread *thread = lock_thread_self();
    if (!lock_enter())
        return;

    struct lock_key key = {misuse->address, misuse->family, misuse->activity};
    struct lock_holder holder = lock_find_holder(thread, key.address, 0);
    if (holder.tid)
        key.holder = holder.site;
    lock_key_unwind(&key, misuse->caller);

    struct lock_entry *entry = lock_entry_for(thread, &key);
    if (entry)
        lock_entry_add(thread, entry, &(struct lock_sample){time_sources.now_ns()});
    runtime_leave();
}

void sjp_lock_error(uintptr_t address, enum lock_family family, enum lock_activity activity,
                    const struct call_frame *caller)
{
    with_stack_room(book_error, &(struct misuse){address, family, activity, caller});
}

void sjp_lock_wait_pause(const struct lock_attempt *attempt)
{
    if (!attempt->start_ns || runtime_enter() < 0)
        return;
    withdraw_wait(lock_thread_self(), attempt);
    runtime_leave();
}

void sjp_lock_wait_resume(struct lock_attempt *attempt, int64_t worked_ns)
{
    if (!attempt->start_ns)
        return;
    attempt->start_ns += worked_ns;
    struct thread_state *self = lock_enter();
    if (!self)
        return;
    if (attempt->entry && attempt->forks == locks.forks)
        publish_wait(lock_thread_self(), self, attempt, 0);
    runtime_leave();
}

void sjp_lock_team_waited(uintptr_t body, const struct team_arrival *arrivals, size_t count)
{
    int64_t end_ns = time_sources.now_ns();
    struct lock_thread *thread = lock_thread_self();
    if (!thread || !lock_enter())
        return;

    struct lock_key key = {ADDRESS_OF_TEAM_END, FAMILY_BARRIER, ACTIVITY_WAIT};
    set_body(&key, body);
    struct lock_entry *entry = lock_entry_for(thread, &key);
    for (size_t i = 0; entry && i < count; i++) {
        const struct lock_stack *stack = LOAD(arrivals[i].stack);
        if (!stack)
            continue;
        int64_t start_ns = LOAD(arrivals[i].at_ns) + LOAD(stack->task_ns);
        lock_entry_add(thread, entry, &(struct lock_sample){start_ns, max64(end_ns - start_ns, 0)});
    }
    runtime_leave();
}

void sjp_lock_barrier_skipped(void)
{
    runtime_count_drop(DROP_TASK_BARRIERS);
}
