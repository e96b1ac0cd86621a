#include "runtime/gc/gc.h"
#include "runtime/runtime.h"
#include "runtime/ticks.h"
#include "segment/image.h"

#include <errno.h>

/*
 * CPython collects every few tens of microseconds, and the CPU clock costs one. So in a quick
 * series only one pause in FRESH_NS is read at its start, and short ones are taken to be on a CPU.
 */
#define FRESH_NS (1 * NS_PER_MS)
#define SHORT_PAUSE_NS (100 * NS_PER_US)
#define NOISE_NS (3 * NS_PER_US)
/* From this much time off the CPU it is worth reading how much of it was in a run queue. */
#define SPLIT_NS (50 * NS_PER_US)

static int64_t world_stopped_ns;

int64_t gc_ledger_begin(struct thread_state *self)
{
    struct gc_ledger *gc = &self->gc;
    if (gc->depth)
        gc_ledger_catch_up(self);
    int64_t now_ns = time_sources.now_ns();
    if (gc->depth++)
        return now_ns;
    if (now_ns - gc->sample.at_ns >= FRESH_NS) {
        gc->sample.cpu_ns = time_sources.cpu_ns();
        gc->sample.at_ns = now_ns = time_sources.now_ns();
    }
    STORE(self->record->activity.paused_ns, now_ns);
    return gc->booked_until_ns = now_ns;
}

/* The run-queue figure is too dear to read at every start, so recent waits for a CPU stand in. */
static int64_t ready_part(struct thread_state *self, int64_t off_ns)
{
    int64_t ready_ns = off_ns >= SPLIT_NS ? time_sources.ready_ns() : UNKNOWN;
    if (!known(ready_ns))
        return 0;
    int64_t before_ns = max64(self->gc.sample.ready_ns, LOAD(self->record->settled.ready_ns));
    self->gc.sample.ready_ns = ready_ns;
    return clamp64(ready_ns - sane(before_ns), 0, off_ns);
}

static int64_t book_pause(struct thread_state *self)
{
    struct gc_ledger *gc = &self->gc;
    int64_t now_ns = time_sources.now_ns();
    int64_t length_ns = now_ns - gc->booked_until_ns;
    bool exact = gc->sample.at_ns == gc->booked_until_ns;
    int64_t off_ns = 0;
    int64_t cpu_ns = UNKNOWN;

    if (known(gc->sample.cpu_ns) && (exact || length_ns >= SHORT_PAUSE_NS))
        cpu_ns = time_sources.cpu_ns();
    if (known(cpu_ns)) {
        /* Reading the CPU clock invites preemption, which the collector's caller waits out too. */
        now_ns = time_sources.now_ns();
        length_ns = now_ns - gc->booked_until_ns;
        off_ns = (now_ns - gc->sample.at_ns) - (cpu_ns - gc->sample.cpu_ns);
        off_ns = off_ns < NOISE_NS ? 0 : min64(off_ns, length_ns);
        /* Set one back, so that the next pause does not pass for one that was read at its start. */
        gc->sample.at_ns = now_ns - 1;
        gc->sample.cpu_ns = cpu_ns - 1;
    }

    gc->guesses += !known(cpu_ns) || (off_ns && !exact);
    gc->cpu_ns += length_ns - off_ns;
    ledger_claim(self, STATE_GC, length_ns - off_ns, off_ns, ready_part(self, off_ns));
    return gc->booked_until_ns = now_ns;
}

int64_t gc_ledger_end(struct thread_state *self)
{
    DEBUG_ASSERT(self->gc.depth > 0);
    int64_t now_ns = book_pause(self);
    if (--self->gc.depth == 0)
        STORE(self->record->activity.resumed_ns, now_ns);
    return now_ns;
}

void gc_ledger_catch_up(struct thread_state *self)
{
    int saved_errno = errno;
    if (self->gc.depth)
        book_pause(self);
    errno = saved_errno;
    struct thread_record *record = self->record;
    if (!LOAD(record->stopped_ns))
        return;
    int64_t stopped_ns = sane(__atomic_exchange_n(&record->stopped_ns, 0, __ATOMIC_ACQUIRE));
    int64_t cpu_ns = __atomic_exchange_n(&record->stopped_cpu_ns, 0, __ATOMIC_RELAXED);
    cpu_ns = clamp64(cpu_ns, 0, stopped_ns);
    ledger_claim(self, STATE_GC, cpu_ns, stopped_ns - cpu_ns, 0);
}

int64_t gc_ledger_overlap_ns(const struct thread_state *self, int64_t wait_ns)
{
    const struct gc_ledger *gc = &self->gc;
    if (gc->depth)
        return wait_ns;
    int64_t count = min64(ACQUIRE(gc->stop_count), REMEMBERED_STOPS);
    int64_t since_ns = count ? time_sources.now_ns() - wait_ns : 0;
    int64_t overlap_ns = 0;
    for (int64_t i = 0; i < count; i++)
        overlap_ns +=
            max64(LOAD(gc->stops[i].end_ns) - max64(LOAD(gc->stops[i].start_ns), since_ns), 0);
    return min64(overlap_ns, wait_ns);
}

/* Whether the caller is in a pause, which also says that the runtime runs in this very process. */
static bool is_collecting(void)
{
    return local.self && local.self->gc.depth && !runtime_was_forked();
}

void sjp_gc_thread_stopped(int64_t tid)
{
    if (!is_collecting())
        return;
    for (struct thread_state *thread = ACQUIRE(runtime.threads); thread; thread = thread->next) {
        if (thread == local.self || !ACQUIRE(thread->live) || (tid && LOAD(thread->tid) != tid))
            continue;
        STORE(thread->gc.stopping, true);
        if (tid)
            return;
    }
}

/* A thread that waits at a safepoint may spin. This is how the kernel names its CPU clock. */
static int64_t thread_cpu_ns(const struct thread_state *thread)
{
    enum {
        CLOCK_KIND_BITS = 3,
        THREAD_SCHEDULER_CLOCK = 6
    };
    int saved_errno = errno;
    int64_t cpu_ns = clock_read_ns(
        (clockid_t)(~(uint32_t)LOAD(thread->tid) << CLOCK_KIND_BITS | THREAD_SCHEDULER_CLOCK));
    errno = saved_errno;
    return cpu_ns;
}

void sjp_gc_world_stopped(void)
{
    if (!is_collecting())
        return;
    STORE(world_stopped_ns, time_sources.now_ns());
    for (struct thread_state *thread = ACQUIRE(runtime.threads); thread; thread = thread->next) {
        if (!LOAD(thread->gc.stopping))
            continue;
        STORE(thread->gc.cpu_at_stop_ns, thread_cpu_ns(thread));
        STORE(thread->record->activity.paused_ns, LOAD(world_stopped_ns));
    }
}

static void publish_stop(struct thread_state *thread, int64_t start_ns, int64_t end_ns)
{
    struct gc_ledger *gc = &thread->gc;
    STORE(thread->record->activity.resumed_ns, end_ns);
    int64_t cpu_before_ns = LOAD(gc->cpu_at_stop_ns);
    int64_t cpu_ns = thread_cpu_ns(thread);
    if (!known(cpu_ns) || !known(cpu_before_ns))
        return; /* It has ended. */
    int64_t count = LOAD(gc->stop_count);
    STORE(gc->stops[count % REMEMBERED_STOPS].start_ns, start_ns);
    STORE(gc->stops[count % REMEMBERED_STOPS].end_ns, end_ns);
    RELEASE(gc->stop_count, count + 1);
    __atomic_fetch_add(&thread->record->stopped_cpu_ns,
                       clamp64(cpu_ns - cpu_before_ns, 0, end_ns - start_ns), __ATOMIC_RELAXED);
    __atomic_fetch_add(&thread->record->stopped_ns, end_ns - start_ns, __ATOMIC_RELEASE);
}

void sjp_gc_world_resuming(void)
{
    if (!is_collecting())
        return;
    int64_t start_ns = __atomic_exchange_n(&world_stopped_ns, 0, __ATOMIC_RELAXED);
    int64_t end_ns = time_sources.now_ns();
    for (struct thread_state *thread = ACQUIRE(runtime.threads); thread; thread = thread->next) {
        if (__atomic_exchange_n(&thread->gc.stopping, false, __ATOMIC_RELAXED) && start_ns)
            publish_stop(thread, start_ns, end_ns);
    }
}
