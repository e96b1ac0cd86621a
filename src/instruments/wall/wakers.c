/* Who ended a wait. That is known only afterwards, and the wait's span is then corrected. */
#include "instruments/wall/sampler.h"

/* A parent learns of its child's end within this. */
#define REAPING_NS (20 * NS_PER_MS)

enum {
    CANDIDATE_LIMIT = 64
};

static void find_ended_child(struct ended_wait *ended)
{
    const struct polled_thread *child = ended->thread->main->ended_child;
    struct wait *wait = &ended->wait;
    int64_t window_ns = wait->doing.cause == CAUSE_CHILD ? ended->ns : min64(ended->ns, REAPING_NS);
    if (!child || child->ended_ns <= ended->seen_ns - window_ns)
        return;

    lead_to(wait, child, LINK_RELEASER, false);
    /* Shells wait for SIGCHLD, and make for its job server, but it is the child that they want. */
    if (wait->doing.cause == CAUSE_SIGNAL)
        wait->doing.cause = CAUSE_CHILD;
    if (wait->doing.cause == CAUSE_CHILD)
        name_after(wait, child);
}

static bool has_just_run(const struct wall_sampler *sampler, const struct polled_thread *thread)
{
    return thread->checked_ns != sampler->now_ns || thread->finding != FOUND_WAITING_STILL ||
           sampler->now_ns - thread->ran_ns < REAPING_NS;
}

/*
 * Whoever woke it has run meanwhile. A thread that runs all the time says nothing by that, so it
 * counts only if no other has. Those that wait in the same place are fellow workers.
 */
static const struct polled_thread *guess_waker(const struct wall_sampler *sampler,
                                               const struct ended_wait *ended)
{
    const struct polled_thread *found[2] = {NULL, NULL};
    size_t counts[2] = {0, 0};
    for (size_t i = 0; i < sampler->ran.count && i < CANDIDATE_LIMIT; i++) {
        const struct polled_thread *other = sampler->ran.items[i];
        if (other == ended->thread || other->main != ended->thread->main ||
            other->wait.doing.stack == ended->wait.doing.stack)
            continue;
        bool busy = other->ran_throughout;
        counts[busy]++;
        if (!found[busy] || other->actor == ended->thread->last_waker)
            found[busy] = other;
    }

    size_t best = counts[0] ? 0 : 1;
    bool habitual = found[best] && found[best]->actor == ended->thread->last_waker;
    return counts[best] == 1 || habitual ? found[best] : NULL;
}

/*
 * Java has one condition for all of a thread's waits, so by now the note may be of its next. That
 * shows if the writer slept through this wait, and was only woken by the waiter.
 */
static int64_t noted_waker(struct wall_sampler *sampler, const struct ended_wait *ended)
{
    const struct polled_thread *thread = ended->thread;
    int64_t tid = inside_waker(sampler->inside, thread->pid, ended->wait.futex);
    const struct polled_thread *writer =
        known(tid) ? threads_find_recent(sampler, thread->pid, tid) : NULL;
    if (!writer || !writer->waiting || !writer->wait.futex || ended->ns < REAPING_NS ||
        writer->wait_ns < ended->ns - REAPING_NS ||
        inside_waker(sampler->inside, thread->pid, writer->wait.futex) != thread->tid)
        return tid;
    return known_or(inside_earlier_waker(sampler->inside, thread->pid, ended->wait.futex), tid);
}

void find_waker(struct wall_sampler *sampler, struct ended_wait *ended)
{
    struct polled_thread *thread = ended->thread;
    struct wait *wait = &ended->wait;
    if (wait->hindsight == HINDSIGHT_CHILD) {
        find_ended_child(ended);
        return;
    }

    if (wait->hindsight == HINDSIGHT_LAST) {
        lead_to(wait, sampler->threads.items[thread->last_waker], LINK_RELEASER, false);
        name_after(wait, sampler->threads.items[thread->last_waker]);
        return;
    }

    /* The agent's note may be old, if the wait timed out; then its writer is likely asleep. */
    int64_t tid = wait->hindsight == HINDSIGHT_WAKER ? noted_waker(sampler, ended) : UNKNOWN;
    const struct polled_thread *waker = known(tid) ? threads_find_recent(sampler, 0, tid) : NULL;
    if (waker && waker != thread && has_just_run(sampler, waker)) {
        lead_to(wait, waker, LINK_RELEASER, false);
    } else if (thread->live &&
               (known(tid) ? waker == thread && wait->doing.state == STATE_LOCK
                           : !wait->wakers_are_noted || wait->hindsight == HINDSIGHT_TIMING)) {
        if ((waker = guess_waker(sampler, ended)) || wait->link != LINK_PROCESS)
            lead_to(wait, waker, LINK_RELEASER, true);
    }
    if (wait->doing.cause == CAUSE_JOIN && wait->link == LINK_RELEASER && !wait->inferred)
        name_after(wait, waker);
    thread->last_waker = waker ? waker->actor : thread->last_waker;
}
