/*
 * The CPU time of waking. The kernel charges a thread from the instant that it is woken, while its
 * CPU is still leaving the idle loop, where no CPU sample can find it. In a virtual machine that
 * takes tens of microseconds, which would otherwise be spread over the thread's other work.
 */
#include "instruments/wall/sampler.h"

#include <math.h>

#define WINDOW_NS (20 * NS_PER_MS)
#define RARE_WAKING_NS (4 * NS_PER_MS) /* At longer gaps it is under 1% of the time. */
#define CALIBRATION_GAP_NS (100 * NS_PER_MS)
#define TICK_NS (4 * NS_PER_MS)

enum {
    CALIBRATION_SLEEPS = 3,
    UNTIMED_DIVISOR = 3, /* Most of the cost is setting the CPU's timer again. */
    STANDARD_ERRORS = 3,
};

/* From what a sleep costs us. The least of a few is taken, as the first after a poll is dear. */
static int64_t timed_waking_ns(struct wall_sampler *sampler)
{
    if (sampler->now_ns < sampler->calibration_due_ns)
        return sampler->waking_ns;

    sampler->calibration_due_ns = sampler->now_ns + CALIBRATION_GAP_NS;
    sampler->waking_ns = INT64_MAX;
    for (int i = 0; i < CALIBRATION_SLEEPS; i++) {
        int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        nanosleep(&(struct timespec){0, 20 * NS_PER_US}, NULL);
        sampler->waking_ns =
            min64(sampler->waking_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
    }
    /* The samples do see the quarter that is spent going to sleep. */
    return sampler->waking_ns -= sampler->waking_ns / 4;
}

/*
 * Threads that hand a CPU to each other wake for next to nothing, so no more is booked than the
 * samples can have missed. Their sum alone is too noisy to give the figure.
 */
static int64_t untimed_part_ns(const struct waking *waking, int64_t ns)
{
    double error_ns = STANDARD_ERRORS * sqrt((double)waking->sampled_ns * TICK_NS);
    return min64(ns / UNTIMED_DIVISOR,
                 waking->cpu_ns - waking->sampled_ns - waking->booked_ns + (int64_t)error_ns);
}

void book_waking(struct wall_sampler *sampler, struct polled_thread *thread)
{
    struct waking *waking = &thread->waking;
    const struct doing *wait = &thread->wait.doing;
    int64_t window_ns = sampler->now_ns - waking->window_start_ns;
    /* A wait that lasted for several polls is not of the kind that there are many of. */
    if (window_ns < WINDOW_NS || !wait->stack || thread->wait_count > 1 || !known(thread->turns))
        return;

    int64_t turns = waking->window_start_ns ? thread->turns - waking->turns : 0;
    waking->window_start_ns = sampler->now_ns;
    waking->turns = thread->turns;
    /* The ledger counts waking from a lock as part of the lock. */
    if (turns * RARE_WAKING_NS < window_ns || wait->state != STATE_SLEEP || !waking->sampled_ns ||
        thread->frames_are_polled)
        return;

    int64_t waits = task_switches(thread->pid, thread->tid).voluntary;
    int64_t ns = clamp64(waits - waking->waits, 0, turns) * timed_waking_ns(sampler);
    ns = wait->cause == CAUSE_TIMER ? ns : untimed_part_ns(waking, ns);
    waking->waits = waits;
    if (ns <= 0)
        return;

    waking->doing = (struct doing){
        .actor = wait->actor, .stack = wait->stack, .region = wait->region, .state = STATE_RUN};
    doing_set_cause(&waking->doing, thread->noted.cause, thread->noted.object);
    uint32_t tally = tallies_find(&sampler->tallies, &waking->doing, sampler->now_ns);
    tallies_add(&sampler->tallies, tally, 1, ns, sampler->now_ns);
    waking->booked_ns += ns;
    waking->unplaced_ns = min64(waking->unplaced_ns + ns, WINDOW_NS);
}
