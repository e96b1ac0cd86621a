#include "runtime/ledger.h"

#include "linux/switches.h"
#include "runtime/queueing.h"
#include "runtime/runtime.h"
#include "runtime/ticks.h"
#include "segment/image.h"

#include <errno.h>

/* No switch out and back is quicker than the first; no sleep or preemption than the second. */
#define PERF_QUIET_NS 500
#define GAP_QUIET_NS 1500

#define SETTLE_GAP_NS (20 * NS_PER_US)
#define LARGEST_BATCH_NS (200 * NS_PER_US)
/* A hypervisor takes the CPU without a switch, so even the page is not trusted for ever. */
#define PERF_BATCH_NS (500 * NS_PER_US)
/* The two clocks are read one after the other, and differ by this much with no wait at all. */
#define NOISE_NS 1000
/* The run-queue figure is ten times as dear as the CPU clock, so short waits share one reading. */
#define SPLIT_NS (50 * NS_PER_US)
/* The same where a helper thread must read it. */
#define DEAR_SPLIT_NS (5 * NS_PER_MS)
#define DISTURBED_NS (60 * NS_PER_US)
/* A thread that uses less CPU time does not repay the 50 us that its page costs. */
#define BRIEF_THREAD_NS NS_PER_MS

enum {
    VIGILANT_SETTLES = 64,
    CLEAN_TIME_PER_BATCH = 256, /* Batches can misplace at most two such shares of the time. */
    SAMPLE_TRIES = 3,
    LONG_GAP_TICKS = 1 << 22, /* A millisecond or more, and less than any suspend. */
    BRIEF_THREAD_LIMIT = 64,
};

/* The threads that ended last, if all were brief and of one start routine. Races do no harm. */
static struct {
    const void *routine;
    int64_t count;
} brief_threads;

static void publish(struct thread_state *self)
{
    const struct task_sample *settled = &self->ledger.settled;
    STORE(self->record->settled.at_ns, settled->at_ns);
    STORE(self->record->settled.cpu_ns, settled->cpu_ns);
    STORE(self->record->settled.ready_ns, settled->ready_ns);
}

/* Threads that take over a record come and go fast too. */
static bool is_worth_a_page(const struct thread_state *self)
{
    bool likely_brief = self->routine == LOAD(brief_threads.routine) &&
                        LOAD(brief_threads.count) >= BRIEF_THREAD_LIMIT;
    return !time_sources_are_replaced() && LOAD(self->record->count) == 1 && !likely_brief;
}

static void note_length(const struct thread_state *self)
{
    bool is_brief = self->ledger.settled.cpu_ns < BRIEF_THREAD_NS;
    int64_t earlier = self->routine == LOAD(brief_threads.routine) ? LOAD(brief_threads.count) : 0;
    STORE(brief_threads.routine, self->routine);
    STORE(brief_threads.count, is_brief ? earlier + 1 : 0);
}

void ledger_open(struct thread_state *self)
{
    struct ledger *ledger = &self->ledger;
    gc_ledger_catch_up(self);
    ticks_prepare();

    if (!ledger->page && is_worth_a_page(self))
        ledger->page = switches_map();
    ledger->switches = ledger->page ? switches_counter(ledger->page) : NULL;
    ledger->ns_per_tick = ticks_rough_ns();
    ledger->normal_quiet_ticks =
        2 + (int64_t)((ledger->page ? PERF_QUIET_NS : GAP_QUIET_NS) / ledger->ns_per_tick);
    STORE(ledger->quiet_ticks, 0);

    /* In this order, a preemption here falls in the gap before the first region, not inside it. */
    STORE(self->record->last_edge, ticks_now());
    ledger->settled.at_ns = time_sources.now_ns();
    ledger->settled.cpu_ns = time_sources.cpu_ns();
    ledger->settled.ready_ns =
        time_sources_are_replaced() ? time_sources.ready_ns() : queueing_ready_ns();
    ledger->unsettled_ns = ledger->unsplit_ns = 0;
    ledger->suspended_ns = clock_suspended_ns();
    ledger->open = true;
    publish(self);
    STORE(self->record->switch_check, ledger->page ? SWITCH_CHECK_PERF : SWITCH_CHECK_GAP);
}

void ledger_close(struct thread_state *self)
{
    if (self->ledger.open && self->routine)
        note_length(self);
    if (self->ledger.page)
        switches_unmap(self->ledger.page);
    self->ledger.page = NULL;
    self->ledger.switches = NULL;
    self->ledger.open = false;
}

static int64_t split_period_ns(void)
{
    return local.helper_ended_ns ? DEAR_SPLIT_NS : SPLIT_NS;
}

struct reading {
    struct task_sample sample; /* Its ready_ns is UNKNOWN if it was not read. */
    int64_t off_ns;
    int64_t ticks;
    int64_t ticks_after;
    bool preempted;       /* All of `off_ns` is known to have been a wait for a CPU. */
    int64_t own_ready_ns; /* What the thread queued after a helper thread had read for it. */
};

/* What kinds of context switch there have been since the last call. */
struct absences {
    bool slept;
    bool switched;
};

static struct absences take_absences(struct ledger *ledger)
{
    struct switch_counts now = queueing_switches();
    struct absences since = {now.sleeps != ledger->sleeps, now.all != ledger->all_switches};
    ledger->sleeps = now.sleeps;
    ledger->all_switches = now.all;
    return since;
}

static void read_ready(struct ledger *ledger, struct reading *reading)
{
    /* A guess at a brief preemption, as by the sampler's polls, would be made good in a later wait.
     */
    bool is_brief = reading->off_ns + ledger->unsplit_ns < split_period_ns();
    struct absences since =
        time_sources_are_replaced() ? (struct absences){true} : take_absences(ledger);
    reading->preempted = !since.slept && (local.helper_ended_ns || (is_brief && since.switched));
    if (reading->preempted || is_brief)
        return;

    reading->sample.ready_ns = time_sources.ready_ns();
    if (!local.helper_ended_ns)
        return;

    /* Our wait for the helper thread is no region's. */
    take_absences(ledger);
    reading->sample.at_ns = time_sources.now_ns();
    reading->sample.cpu_ns = time_sources.cpu_ns();
    reading->own_ready_ns = reading->sample.at_ns - local.helper_ended_ns;
}

/* Reading the CPU clock often makes the scheduler preempt us; the figures must be of one instant.
 */
static struct reading take_reading(struct thread_state *self, int64_t now)
{
    struct ledger *ledger = &self->ledger;
    struct reading reading = {.ticks_after = now};
    for (int try = 0; try < SAMPLE_TRIES; try++) {
        if (try > 0) /* What disturbed the last one may have been a collector. */
            gc_ledger_catch_up(self);
        reading.ticks = reading.ticks_after;
        if (ledger->switches)
            ledger->switches_seen = LOAD(*ledger->switches);
        reading.sample =
            (struct task_sample){time_sources.now_ns(), time_sources.cpu_ns(), UNKNOWN};
        reading.off_ns = 0;
        if (known(reading.sample.cpu_ns) && known(ledger->settled.cpu_ns))
            reading.off_ns = (reading.sample.at_ns - ledger->settled.at_ns) -
                             (reading.sample.cpu_ns - ledger->settled.cpu_ns);
        if (reading.off_ns >= NOISE_NS)
            read_ready(ledger, &reading);
        reading.ticks_after = ticks_now();
        if (local.helper_ended_ns ||
            (double)(reading.ticks_after - reading.ticks) * ledger->ns_per_tick < DISTURBED_NS)
            break;
    }
    return reading;
}

/* How much of `off_ns` was a wait for a CPU. */
static int64_t split_ready(struct ledger *ledger, const struct reading *reading, int64_t off_ns)
{
    if (!known(ledger->settled.ready_ns))
        return 0;
    if (reading->preempted) {
        ledger->settled.ready_ns += reading->off_ns;
        return off_ns;
    }
    if (!known(reading->sample.ready_ns)) {
        int64_t ready_ns = (int64_t)((double)off_ns * ledger->ready_share);
        ledger->unsplit_ns += reading->off_ns;
        ledger->settled.ready_ns += ready_ns;
        return ready_ns;
    }

    int64_t unbooked_ns = reading->sample.ready_ns - ledger->settled.ready_ns;
    double guessed_ns = (double)ledger->unsplit_ns * ledger->ready_share;
    double share =
        ((double)unbooked_ns + guessed_ns) / (double)(ledger->unsplit_ns + reading->off_ns);
    int64_t ready_ns = clamp64(unbooked_ns, 0, off_ns);
    int64_t period_ns = split_period_ns();
    if (off_ns < period_ns) {
        /* One of a series of short waits: what the guesses missed is carried on to the next. */
        ledger->ready_share = share < 0 ? 0 : (share > 1 ? 1 : share);
        ledger->settled.ready_ns =
            reading->sample.ready_ns - clamp64(unbooked_ns - ready_ns, -period_ns, period_ns);
    } else {
        ledger->settled.ready_ns = reading->sample.ready_ns;
    }
    ledger->settled.ready_ns += reading->own_ready_ns;
    ledger->unsplit_ns = 0;
    return ready_ns;
}

static void adjust_vigilance(struct ledger *ledger, int64_t off_ns, int64_t gap_ns)
{
    bool hidden = off_ns >= NOISE_NS && (gap_ns < SETTLE_GAP_NS || off_ns > gap_ns);
    if (hidden)
        ledger->vigilance = VIGILANT_SETTLES;
    else if (ledger->vigilance && gap_ns < SETTLE_GAP_NS)
        ledger->vigilance--;
    if (hidden)
        ledger->clean_ns = 0;
    else if (off_ns >= NOISE_NS) /* It fits its own gap, but may mask others: a series will tell. */
        ledger->clean_ns /= 2;
    else if (gap_ns < SETTLE_GAP_NS)
        ledger->clean_ns += ledger->unsettled_ns;
    ledger->unsettled_ns = 0;
}

static NEVER_INLINE int64_t settle(struct thread_state *self, int64_t now, bool starting)
{
    struct ledger *ledger = &self->ledger;
    int saved_errno = errno;
    struct reading reading = take_reading(self, now);
    errno = saved_errno;
    int64_t gap_ns =
        (int64_t)((double)(reading.ticks - LOAD(self->record->last_edge)) * ledger->ns_per_tick);
    gap_ns += gap_ns / 32; /* The rate is rough, and must not cut a true wait short. */
    if (reading.off_ns >= NOISE_NS) {
        /* What does not fit in this gap was hidden in earlier ones, whose regions are unknown. */
        int64_t off_ns = clamp64(reading.off_ns, 0, gap_ns);
        int64_t ready_ns = split_ready(ledger, &reading, off_ns);
        tree_book(self, STATE_READY, ready_ns, reading.ticks);
        tree_book(self, STATE_SLEEP, off_ns - ready_ns, reading.ticks);
    }

    adjust_vigilance(ledger, reading.off_ns, gap_ns);
    ledger->settled.at_ns = reading.sample.at_ns;
    ledger->settled.cpu_ns = reading.sample.cpu_ns;
    publish(self);
    return starting ? reading.ticks_after : reading.ticks;
}

static bool must_settle(struct ledger *ledger, int64_t gap_ns)
{
    ledger->unsettled_ns += gap_ns;
    if (ledger->switches)
        return LOAD(*ledger->switches) != ledger->switches_seen ||
               ledger->unsettled_ns >= PERF_BATCH_NS;
    return gap_ns >= SETTLE_GAP_NS || ledger->vigilance ||
           ledger->unsettled_ns >=
               clamp64(ledger->clean_ns / CLEAN_TIME_PER_BATCH, SETTLE_GAP_NS, LARGEST_BATCH_NS);
}

/* The kernel's clock stands still in a suspend, so that time is taken out of the open calls. */
static NEVER_INLINE void skip_suspend(struct thread_state *self, int64_t now)
{
    struct ledger *ledger = &self->ledger;
    int64_t earlier_ns = ledger->suspended_ns;
    ledger->suspended_ns = clock_suspended_ns();
    if (!clock_was_suspended(earlier_ns, ledger->suspended_ns))
        return;

    int64_t gap = now - sane(LOAD(self->record->last_edge));
    int64_t awake_ns = clock_now_ns() - ledger->settled.at_ns;
    int64_t skipped = (int64_t)((double)(ledger->suspended_ns - earlier_ns) / clock_counter_rate());
    int64_t awake = (int64_t)((double)awake_ns / clock_counter_rate());
    /* Unless the counter ran on, the gap is at most the time since the ledger was settled. */
    if (gap - skipped < 0 || gap - skipped > awake)
        skipped = gap - awake;

    BUMP(self->record->last_edge, skipped);
    for (const struct node *node = self->tree.top; node && node->under; node = node->under)
        BUMP(node->record->start, skipped);
}

int64_t ledger_edge(struct thread_state *self, int64_t now, bool starting)
{
    DEBUG_ASSERT(self == local.self && !local.fast);
    struct ledger *ledger = &self->ledger;
    if (UNLIKELY((uint64_t)(now - LOAD(self->record->last_edge)) > LONG_GAP_TICKS) &&
        ticks_are_counter)
        skip_suspend(self, now);

    int64_t last_edge = sane(LOAD(self->record->last_edge));
    if (UNLIKELY(now < last_edge)) {
        STORE(self->record->last_edge, now);
        return now;
    }
    if (UNLIKELY(self->gc.depth || LOAD(self->record->stopped_ns))) {
        gc_ledger_catch_up(self);
        now = ticks_now();
    }
    if (now - last_edge < ledger->normal_quiet_ticks ||
        !must_settle(ledger, (int64_t)((double)(now - last_edge) * ledger->ns_per_tick)))
        return now;
    return settle(self, now, starting);
}

static void claim(struct thread_state *self, enum state state, int64_t on_cpu_ns,
                  int64_t off_cpu_ns, int64_t ready_ns)
{
    DEBUG_ASSERT(self == local.self && state != STATE_RUN);
    struct claims *claims = &self->record->claims;
    BUMP(claims->state_ns[state], on_cpu_ns + off_cpu_ns);
    BUMP(claims->cpu_ns, on_cpu_ns);
    BUMP(claims->ready_ns, ready_ns);
    if (!self->ledger.open)
        return;

    tree_book(self, state, on_cpu_ns + off_cpu_ns, 0);
    /* Moving the baseline keeps the next settling from finding the same wait again. */
    self->ledger.settled.at_ns += off_cpu_ns;
    if (known(self->ledger.settled.ready_ns))
        self->ledger.settled.ready_ns += ready_ns;
    publish(self);
}

/* A collector's pause comes before any other claim to the same time. */
static void claim_apart(struct thread_state *self, enum state on_cpu_state, int64_t on_cpu_ns,
                        enum state off_cpu_state, int64_t off_cpu_ns, int64_t ready_ns)
{
    int64_t overlap_ns = gc_ledger_overlap_ns(self, on_cpu_ns + off_cpu_ns);
    on_cpu_ns -= max64(overlap_ns - off_cpu_ns, 0);
    off_cpu_ns -= min64(overlap_ns, off_cpu_ns);
    claim(self, on_cpu_state, on_cpu_ns, 0, 0);
    if (off_cpu_ns)
        claim(self, off_cpu_state, 0, off_cpu_ns, min64(ready_ns, off_cpu_ns));
}

void ledger_claim(struct thread_state *self, enum state state, int64_t on_cpu_ns,
                  int64_t off_cpu_ns, int64_t ready_ns)
{
    if (state == STATE_GC)
        claim(self, state, on_cpu_ns, off_cpu_ns, ready_ns);
    else
        claim_apart(self, state, on_cpu_ns, state, off_cpu_ns, ready_ns);
}

void ledger_claim_wait(struct thread_state *self, int64_t on_cpu_ns, int64_t off_cpu_ns,
                       int64_t ready_ns)
{
    if (!LOAD(runtime.locks_bypassed))
        claim_apart(self, STATE_SPIN, on_cpu_ns, STATE_LOCK, off_cpu_ns, ready_ns);
}

void ledger_claim_queueing(struct thread_state *self, int64_t ready_ns)
{
    if (!self->gc.depth && !LOAD(runtime.locks_bypassed))
        claim(self, STATE_LOCK, 0, 0, ready_ns);
}
