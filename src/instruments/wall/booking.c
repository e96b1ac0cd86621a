/* Books what a poll has found of a thread: its time to a tally, and any change to a span. */
#include "instruments/wall/sampler.h"

/* A thread that has waited this long is polled less often, at a fraction of its wait so far. */
#define LONG_WAIT_NS (250 * NS_PER_MS)
#define LONGEST_GAP_NS (100 * NS_PER_MS)

enum {
    GAPS_PER_WAIT = 64
};

static void note(struct wall_sampler *sampler, const struct polled_thread *thread, uint32_t tally,
                 const struct wait *wait)
{
    struct span span = {sampler->last_ns, thread->actor, tally, NOBODY};
    if (wait)
        span =
            (struct span){span.start_ns, span.actor, tally, wait->peer, wait->link, wait->inferred};
    tallies_note(&sampler->tallies, span);
}

/* Moves what a wait has had so far to the tally of its better description. */
static uint32_t rebook(struct wall_sampler *sampler, const struct ended_wait *booked)
{
    struct tallies *tallies = &sampler->tallies;
    const struct wait *wait = &booked->wait;
    uint32_t tally = tallies_find(tallies, &wait->doing, booked->seen_ns);
    tallies_add(tallies, booked->tally, -booked->count, -booked->ns, booked->seen_ns);
    tallies_add(tallies, tally, booked->count, booked->ns, booked->seen_ns);
    tallies_amend(tallies, (struct span){0, wait->doing.actor, tally, wait->peer, wait->link,
                                         wait->inferred});
    return tally;
}

static struct ended_wait wait_so_far(struct polled_thread *thread)
{
    return (struct ended_wait){
        thread,          thread->wait,     thread->wait_tally, thread->wait_count,
        thread->wait_ns, thread->polled_ns};
}

void book_again(struct wall_sampler *sampler, struct polled_thread *thread, const struct wait *wait)
{
    thread->wait = *wait;
    struct ended_wait booked = wait_so_far(thread);
    thread->wait_tally = rebook(sampler, &booked);
}

static void add_to_wait(struct wall_sampler *sampler, struct polled_thread *thread, int64_t count,
                        int64_t ns)
{
    tallies_add(&sampler->tallies, thread->wait_tally, count, ns, sampler->now_ns);
    thread->wait_count += count;
    thread->wait_ns += ns;
}

static void end_wait(struct wall_sampler *sampler, struct polled_thread *thread)
{
    if (!thread->waiting)
        return;
    thread->waiting = false;
    book_waking(sampler, thread);

    /* Over the polls that it skipped, it is as likely as not to have been waiting still. */
    int64_t skipped_ns = max64(sampler->last_ns - thread->polled_ns, 0);
    tallies_add(&sampler->tallies, thread->wait_tally, 0, skipped_ns / 2, thread->polled_ns);
    thread->wait_ns += skipped_ns / 2;
    if (thread->wait.hindsight != HINDSIGHT_NONE) {
        struct ended_wait ended = wait_so_far(thread);
        find_waker(sampler, &ended);
        rebook(sampler, &ended);
    }
    thread->polled_ns += skipped_ns / 2;
}

static void begin_wait(struct wall_sampler *sampler, struct polled_thread *thread,
                       const struct wait *wait)
{
    thread->waiting = true;
    thread->wait = *wait;
    thread->wait_tally = tallies_find(&sampler->tallies, &wait->doing, sampler->now_ns);
    thread->wait_count = thread->wait_ns = 0;
    thread->review_ns = 1;
    thread->wait_found_ns = sampler->now_ns;
    thread->cpu_at_wait_ns = thread->totals.cpu_ns;
}

static void note_runnable(struct wall_sampler *sampler, struct polled_thread *thread, bool queued)
{
    /* The kernel tells of a wait for a CPU after it, so on the timeline it comes a little late. */
    int64_t ns = sampler->now_ns - thread->polled_ns;
    queued |= thread->turns == 0 || thread->unplaced_ready_ns > ns / 2;
    thread->unplaced_ready_ns -= queued ? ns : 0;
    bool waking = !queued && thread->waking.unplaced_ns > ns / 2;
    thread->waking.unplaced_ns -= waking ? ns : 0;
    struct doing doing = queued   ? ready_doing(thread)
                         : waking ? thread->waking.doing
                                  : thread->running;
    uint32_t tally = tallies_find(&sampler->tallies, &doing, sampler->now_ns);
    /* Without a stack, only its instant says which side of an exec it is on. */
    tallies_add(&sampler->tallies, tally, 0, 0, sampler->now_ns);
    note(sampler, thread, tally, NULL);
}

void book_cpu_sample(struct wall_sampler *sampler, struct polled_thread *thread,
                     const struct cpu_sample *sample)
{
    if (sample->cause != thread->running.cause)
        thread->ran_before = thread->running;
    bool has_lock = sample->state == STATE_SPIN && sample->object;
    thread->running = (struct doing){
        .object = has_lock ? sample->object : 0,
        .actor = thread->actor,
        .stack = sample->stack,
        .region = sample->region,
        .state = sample->state,
        .object_kind = has_lock ? OBJECT_LOCK : OBJECT_NONE,
    };
    doing_set_cause(&thread->running, sample->cause, sample->object);
    uint32_t tally = tallies_find(&sampler->tallies, &thread->running, sample->at_ns);
    tallies_add(&sampler->tallies, tally, 1, sample->cpu_ns, sample->at_ns);
    thread->waking.sampled_ns += sample->cpu_ns;
    if (!thread->live && !thread->ended_ns)
        sampler->tallies.actors.items[thread->actor]->polled_ns += sample->cpu_ns;
}

void book_finding(struct wall_sampler *sampler, struct polled_thread *thread)
{
    struct actor_record *record = sampler->tallies.actors.items[thread->actor];
    record->polled_ns += sampler->now_ns - thread->polled_ns;
    if (thread->finding != FOUND_WAITING_STILL)
        end_wait(sampler, thread);
    if (thread->finding == FOUND_GONE) {
        /* Nothing follows the last poll, so what was going on lasts to the end. */
        int64_t end_ns = sampler->session->ended ? sampler->now_ns : sampler->last_ns;
        tallies_note(&sampler->tallies, (struct span){end_ns, thread->actor, NOBODY, NOBODY});
        return;
    }

    name_java_thread(sampler, thread);
    if (thread->finding == FOUND_BLOCKED) {
        find_joined_thread(sampler, thread, &thread->found_wait);
        begin_wait(sampler, thread, &thread->found_wait);
    }
    if (thread->waiting) {
        add_to_wait(sampler, thread, 1, sampler->now_ns - thread->polled_ns);
        note(sampler, thread, thread->wait_tally, &thread->wait);
    } else {
        note_runnable(sampler, thread, thread->finding == FOUND_WOKEN);
    }

    record->last_ns = thread->polled_ns = sampler->now_ns;
    bool long_wait = thread->waiting && thread->wait_ns > LONG_WAIT_NS;
    thread->due_ns =
        long_wait ? sampler->now_ns + min64(thread->wait_ns / GAPS_PER_WAIT, LONGEST_GAP_NS) : 0;
}
