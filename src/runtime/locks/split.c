#include "runtime/locks/split.h"

#include "runtime/runtime.h"
#include "runtime/ticks.h"

#define RATION_NS NS_PER_MS
#define BURST_NS (64 * RATION_NS)
/* Beside a wait this long, the readings cost little. */
#define LONG_WAIT_NS (50 * NS_PER_US)
/* No thread leaves its CPU and comes back in less. */
#define SHORTEST_SWITCH_NS (2 * NS_PER_US)
#define SHORTEST_SLEEP_NS 700
#define DISTURBED_NS (100 * NS_PER_US)
/* Until some have been measured: the CPU time of going to sleep and waking. */
#define SLEEP_COST_NS (3 * NS_PER_US)
#define SETTLE_PERIOD_NS (2 * NS_PER_MS)
#define WORTH_SETTLING_NS (100 * NS_PER_US)

enum {
    REMEMBERED_WAITS = 32
};

static enum waiting_style style_of(const struct lock_attempt *attempt)
{
    if (attempt->family == FAMILY_SPIN)
        return STYLE_SPINS;
    return attempt->may_spin ? STYLE_SPINS_FIRST : STYLE_SLEEPS;
}

static struct rusage own_usage(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage;
}

void lock_split_begin(struct lock_split *split, struct lock_attempt *attempt)
{
    attempt->cpu_ns = UNKNOWN;
    attempt->queued_ns = 0;
    if (split->spent_until_ns > attempt->start_ns)
        return;
    split->spent_until_ns = max64(split->spent_until_ns, attempt->start_ns - BURST_NS) + RATION_NS;
    attempt->cpu_ns = time_sources.cpu_ns();
    split->read = (struct task_sample){attempt->start_ns, attempt->cpu_ns, UNKNOWN};
    if (style_of(attempt) == STYLE_SPINS_FIRST)
        attempt->sleeps = own_usage().ru_nvcsw;
}

/* The time off the CPU since the latest reading that no wait has claimed, up to `limit_ns`. */
static int64_t read_off_cpu(struct lock_split *split, int64_t now_ns, int64_t limit_ns)
{
    struct task_sample earlier = split->read;
    split->read = (struct task_sample){now_ns, time_sources.cpu_ns(), UNKNOWN};
    if (!earlier.at_ns || !known(earlier.cpu_ns) || !known(split->read.cpu_ns))
        return UNKNOWN;
    int64_t off_ns = (now_ns - earlier.at_ns) - (split->read.cpu_ns - earlier.cpu_ns);
    return off_ns < SHORTEST_SLEEP_NS ? 0 : min64(off_ns, limit_ns);
}

static void learn(struct experience *experience, const struct wait_parts *parts, int64_t length_ns)
{
    float kept = experience->count < REMEMBERED_WAITS ? 1 : 1 - 1.0F / REMEMBERED_WAITS;
    experience->count = experience->count * kept + 1;
    experience->slept = experience->slept * kept + (float)parts->slept;
    experience->length_ns = experience->length_ns * kept + (float)length_ns;
    experience->on_cpu_ns = experience->on_cpu_ns * kept + (float)(length_ns - parts->off_cpu_ns);
}

static struct wait_parts estimate(struct experience *experience, enum waiting_style style,
                                  int64_t length_ns)
{
    struct wait_parts parts = {.estimated = true};
    if (style == STYLE_SPINS)
        return parts;
    if (experience->count == 0) {
        parts.off_cpu_ns = style == STYLE_SLEEPS ? max64(length_ns - SLEEP_COST_NS, 0) : 0;
        parts.slept = parts.off_cpu_ns;
        return parts;
    }

    /* Sleeping costs the same however long it lasts, and spinning does not. */
    float scale = style == STYLE_SLEEPS && length_ns >= LONG_WAIT_NS
                      ? 1 / experience->count
                      : (float)length_ns / experience->length_ns;
    int64_t off_ns = max64(length_ns - (int64_t)(experience->on_cpu_ns * scale), 0);
    experience->owed_sleeps += experience->slept / experience->count;
    parts.slept = experience->owed_sleeps >= 0.5F;
    experience->owed_sleeps -= (float)parts.slept;

    /* The sleepers among these waits get the time off the CPU of them all. */
    if (parts.slept)
        parts.off_cpu_ns =
            min64((int64_t)((float)off_ns * experience->count / experience->slept), length_ns);
    return parts;
}

static struct wait_parts find_parts(struct lock_split *split, const struct lock_attempt *attempt,
                                    int64_t end_ns)
{
    int64_t length_ns = end_ns - attempt->start_ns;
    if (length_ns < SHORTEST_SWITCH_NS)
        return (struct wait_parts){0};

    enum waiting_style style = style_of(attempt);
    int class = 63 - __builtin_clzll(length_ns / SHORTEST_SWITCH_NS);
    struct experience *experience = &split->experience[style][min64(class, LENGTH_CLASSES - 1)];
    bool measured = known(attempt->cpu_ns);

    /* A spinner may have been preempted for any time. The last reading is recent enough to tell. */
    bool read = measured || (style != STYLE_SLEEPS && length_ns >= LONG_WAIT_NS);
    int64_t off_ns = read ? read_off_cpu(split, end_ns, length_ns) : UNKNOWN;
    if (!known(off_ns)) {
        struct wait_parts parts = estimate(experience, style, length_ns);
        split->read.at_ns += split->read.at_ns ? parts.off_cpu_ns : 0;
        return parts;
    }

    struct wait_parts parts = {
        .off_cpu_ns = off_ns, .slept = off_ns && style != STYLE_SPINS, .estimated = !measured};
    if (measured && parts.slept && style == STYLE_SPINS_FIRST)
        parts.slept = own_usage().ru_nvcsw != attempt->sleeps;
    if (measured)
        learn(experience, &parts, length_ns);
    return parts;
}

struct wait_parts lock_split_end(struct lock_split *split, const struct lock_attempt *attempt,
                                 int64_t end_ns)
{
    /*
     * Reading the CPU clock makes the scheduler notice an expired time slice. If the lock was as
     * good as free when the thread came back, it had been waiting for a CPU and not for the lock.
     */
    struct lock_attempt rest = *attempt;
    if (known(rest.cpu_ns) && rest.prepared_ns - rest.start_ns >= DISTURBED_NS &&
        end_ns - rest.prepared_ns < LONG_WAIT_NS) {
        rest.start_ns = split->read.at_ns = rest.prepared_ns;
        rest.cpu_ns = UNKNOWN;
        rest.queued_ns = 0;
    }

    struct wait_parts parts = find_parts(split, &rest, end_ns);
    parts.length_ns = end_ns - rest.start_ns;
    if (parts.length_ns >= LONG_WAIT_NS)
        split->spent_until_ns = min64(split->spent_until_ns, end_ns);
    int64_t queued_ns = min64(rest.queued_ns, parts.off_cpu_ns);
    if (parts.slept) {
        parts.ready_ns = queued_ns;
        split->unsettled_sleeps++;
        split->unsettled_off_ns += parts.off_cpu_ns - queued_ns;
        split->due = split->unsettled_off_ns >= WORTH_SETTLING_NS &&
                     end_ns - split->settled.at_ns >= SETTLE_PERIOD_NS;
    } else {
        parts.ready_ns = parts.off_cpu_ns;
        split->claimed_ready_ns += parts.ready_ns - queued_ns;
    }
    return parts;
}

void lock_split_prepared(struct lock_split *split, struct thread_state *self,
                         struct lock_attempt *attempt, bool likely_long)
{
    if (likely_long && style_of(attempt) != STYLE_SPINS &&
        attempt->start_ns - split->settled.at_ns >= SETTLE_PERIOD_NS) {
        lock_split_settle(split, self);
        struct task_sample spent = sample_since(&split->settled, &split->read);
        attempt->queued_ns = max64(spent.at_ns - known_or(spent.cpu_ns, spent.at_ns), 0);
    }
    attempt->prepared_ns = time_sources.now_ns();
}

void lock_split_settle(struct lock_split *split, struct thread_state *self)
{
    struct rusage usage = own_usage();
    struct task_sample now = {.ready_ns = time_sources.ready_ns()};
    now.at_ns = time_sources.now_ns();
    now.cpu_ns = time_sources.cpu_ns();
    struct task_sample spent =
        sample_since(&now, split->settled.at_ns ? &split->settled : &self->record->first);
    int64_t switches = usage.ru_nvcsw + usage.ru_nivcsw;
    if (split->unsettled_sleeps && known(spent.ready_ns) && known(spent.cpu_ns)) {
        /* Each switch queues once, and the other switches cannot queue longer than they lasted. */
        int64_t ready_ns = max64(spent.ready_ns - split->claimed_ready_ns, 0);
        int64_t other_off_ns =
            spent.at_ns - spent.cpu_ns - split->claimed_ready_ns - split->unsettled_off_ns;
        int64_t share_ns =
            ready_ns / max64(switches - split->settled_switches, 1) * split->unsettled_sleeps;
        ledger_claim_queueing(self, min64(max64(share_ns, ready_ns - other_off_ns),
                                          min64(ready_ns, split->unsettled_off_ns)));
    }

    split->settled = now;
    split->settled_switches = switches;
    split->unsettled_sleeps = split->unsettled_off_ns = split->claimed_ready_ns = 0;
    split->due = false;
}
