/* When to poll. All that `sojourn` does while the program runs counts against one budget. */
#include "instruments/wall/wall.h"

#include "instruments/wall/sampler.h"

#include <assert.h>
#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What may be saved up, and the debt that halves the rate. */
#define SAVINGS_NS (4 * NS_PER_MS)
#define HALVING_DEBT_NS (10 * NS_PER_MS)
#define DEEPEST_DEBT_NS (70 * NS_PER_MS)
/* For work that is done once, such as reading symbol tables, which would starve a short run. */
#define RESERVE_NS (300 * NS_PER_MS)
#define ONCE_NS (300 * NS_PER_US)       /* Or longer. */
#define THREAD_COST_NS (10 * NS_PER_US) /* At worst, of polling an idle one. */
#define TRAIL_PERIOD_NS (8 * NS_PER_MS)
#define LATE_NS NS_PER_MS
#define RETRY_NS (4 * NS_PER_MS)
#define LONGEST_PERIOD_NS NS_PER_S
#define SHORTEST_SLICE_NS (100 * NS_PER_US)

/* Budgets are in thousandths of a CPU. */
enum {
    USUAL_BUDGET = 16,
    CROWD_BUDGET = 42,
    CROWD_THREADS = 1000,
    ASKED_BUDGET = 500, /* With --sample-rate. */
    POLLS_AVERAGED = 16,
    FEWEST_CPU_SAMPLES_HZ = 100, /* Of all threads together. */
    RETRIES = 2,
};

/* The first version of the kernel's struct sched_attr, for which glibc before 2.41 has no call. */
struct scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns;
    uint64_t deadline_and_period[2];
};

/*
 * From Linux 6.12 on, a short time slice gets us the CPU when we wake. We would otherwise get it
 * when a thread of the program goes to sleep, and find that one asleep too often.
 */
static void ask_for_short_slices(void)
{
    struct scheduling now = {0};
    if (syscall(SYS_sched_getattr, 0, &now, sizeof(now), 0) != 0 || now.policy != SCHED_OTHER)
        return;
    now.slice_ns = SHORTEST_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &now, 0);
}

static int open_sampler(struct wall *wall, struct session *session, struct error *error)
{
    if (!wall->sampler && (wall->sampler = calloc(1, sizeof(*wall->sampler)))) {
        wall->sampler->session = session;
        wall->sampler->inside = inside_open(session, wall->waits_only);
    }
    return wall->sampler && wall->sampler->inside
               ? 0
               : FAIL(error, ENOMEM, "cannot start sampling: out of memory");
}

static int prepare(void *context, struct session *session, struct error *error)
{
    struct wall *wall = context;
    int result = open_sampler(wall, session, error);
    if (result == 0)
        inside_prepare(wall->sampler->inside);
    return result;
}

static int attach(void *context, struct session *session, struct error *error)
{
    struct wall *wall = context;
    int result = open_sampler(wall, session, error);
    struct sampling_record *record =
        result == 0 ? segment_append(&session->journal, sizeof(*record)) : NULL;
    if (!record)
        return result;

    record->wanted_hz = wall->rate_hz;
    record->waits_only = wall->waits_only;
    record_commit(&record->head, RECORD_WALL_SAMPLING);
    wall->sampler->tallies = (struct tallies){&session->journal, record};
    sampler_start(wall->sampler);
    return 0;
}

static int64_t budget(const struct wall *wall)
{
    int64_t threads = min64((int64_t)wall->sampler->live.count, CROWD_THREADS);
    return wall->rate_hz ? ASKED_BUDGET
                         : USUAL_BUDGET + (CROWD_BUDGET - USUAL_BUDGET) * threads / CROWD_THREADS;
}

static int64_t next_period_ns(struct wall *wall)
{
    const struct wall_sampler *sampler = wall->sampler;
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t spent_ns = cpu_ns - wall->cpu_ns;
    wall->cpu_ns = cpu_ns;

    /* A rare long task is paid from the reserve, or else through the balance: not by one long gap.
     */
    int64_t usual_ns = min64(spent_ns, 4 * wall->cost_ns + 20 * NS_PER_US);
    int64_t reserved_ns = spent_ns > ONCE_NS ? min64(spent_ns - usual_ns, wall->reserve_ns) : 0;
    int64_t allowed_ns = (sampler->now_ns - sampler->last_ns) * budget(wall) / 1000;
    wall->reserve_ns -= reserved_ns;
    wall->cost_ns += (usual_ns - wall->cost_ns) / POLLS_AVERAGED;
    wall->balance_ns = clamp64(wall->balance_ns + allowed_ns - spent_ns + reserved_ns,
                               -DEEPEST_DEBT_NS, SAVINGS_NS);

    int64_t affordable_ns = wall->cost_ns * 1000 / budget(wall);
    affordable_ns = affordable_ns * max64(HALVING_DEBT_NS - wall->balance_ns, 0) / HALVING_DEBT_NS;
    int64_t wanted_ns = NS_PER_S / (wall->rate_hz ? wall->rate_hz : WALL_USUAL_HZ);

    /* What each new process costs is not saved by polling less, which would only lose the trail. */
    int64_t threads_ns = (int64_t)(sampler->live.count + 4 * sampler->ran.count) * THREAD_COST_NS;
    int64_t longest_ns =
        clamp64(threads_ns * 1000 / budget(wall), TRAIL_PERIOD_NS, LONGEST_PERIOD_NS);
    return max64(min64(affordable_ns, longest_ns), wanted_ns);
}

/* Where polls are dear, running stacks are still cheap, and too few of them would name chance. */
static int64_t sparsest_cpu_period_ns(const struct wall_sampler *sampler)
{
    int64_t running = 0;
    FOR_EACH(thread, &sampler->ran)
        running += (*thread)->ran_throughout;
    return max64(running, 1) * NS_PER_S / FEWEST_CPU_SAMPLES_HZ;
}

static int64_t poll_threads(void *context, struct session *session)
{
    struct wall *wall = context;
    if (!wall->sampler->tallies.sampling || session->ended)
        return NEVER;
    if (!wall->next_ns) {
        ask_for_short_slices();
        wall->sampler->now_ns = session_epoch_ns(session);
        wall->cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        wall->balance_ns = SAVINGS_NS;
        wall->reserve_ns = RESERVE_NS;
        return wall->next_ns = clock_now_ns() + NS_PER_MS;
    }
    int64_t now_ns = clock_now_ns();
    if (now_ns < wall->next_ns)
        return wall->next_ns;
    /* If we had to queue, we got the CPU as some thread left it, which is no random instant. */
    if (now_ns > wall->next_ns + LATE_NS && wall->retries++ < RETRIES)
        return wall->next_ns = now_ns + nrand48(wall->random) % RETRY_NS;

    wall->retries = 0;
    sampler_poll(wall->sampler);
    int64_t period_ns = next_period_ns(wall);
    assert(period_ns > 0);
    inside_set_period(wall->sampler->inside,
                      min64(period_ns / 2, sparsest_cpu_period_ns(wall->sampler)));
    /* At random, so as never to keep step with the program. */
    wall->next_ns = wall->sampler->now_ns + period_ns / 2 + nrand48(wall->random) % period_ns;
    return wall->next_ns = max64(wall->next_ns, clock_now_ns());
}

static void stop(void *context, struct session *session)
{
    (void)session;
    struct wall *wall = context;
    if (wall->sampler->tallies.sampling)
        sampler_finish(wall->sampler);
}

static void release(void *context)
{
    struct wall *wall = context;
    if (!wall->sampler)
        return;
    inside_close(wall->sampler->inside);
    sampler_free(wall->sampler);
    free(wall->sampler);
    wall->sampler = NULL;
}

struct instrument wall_instrument(struct wall *wall)
{
    if (wall->off)
        return (struct instrument){0};
    return (struct instrument){wall, prepare, attach, poll_threads, stop, .release = release};
}
