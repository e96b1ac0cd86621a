/*
 * Tells waits for new work from waits in the middle of it. A socket can say so itself. For a queue
 * the stack must: the wait at the foot of a worker's loop is the shallowest that the worker has.
 */
#include "analysis/wall/history.h"

/* A thread that ends this close to its process's end did not end by itself. */
#define LASTED_SLACK_NS (20 * NS_PER_MS)

enum {
    FAIR_SHARE_DIVISOR = 20
};

struct habits {
    int64_t foot_depth; /* 0 if it has no wait that could be one for work. */
    uint32_t last_wait; /* Its activity, plus one. */
    int64_t asleep_ns;
    int64_t running_ns;
    int64_t total_ns;
    bool waits_beyond_timers;
};

static int64_t own_depth(const struct profile *profile, int64_t stack)
{
    int64_t depth = 1;
    for (; known(stack); stack = stack_caller(profile, stack))
        depth += frame_is_own_code(stack_frame(profile, stack));
    return depth;
}

static bool lasted(const struct history *history, uint32_t actor)
{
    const struct thread *thread =
        &history->profile->threads.items[history->actors.items[actor].thread];
    const struct process *process = history_process(history, actor);
    return known_or(thread->start_ns, 0) + known_or(thread->time.wall_ns, 0) + LASTED_SLACK_NS >=
           known_or(process->start_ns, 0) + known_or(process->elapsed_ns, 0);
}

static void find_servers(struct history *history)
{
    struct actor *actors = history->actors.items;
    FOR_EACH(activity, &history->activities) {
        struct actor *actor = &actors[activity->actor];
        actor->serves |= activity->awaits_request;
        actors[actor->main].in_server |= activity->awaits_request;
        actors[actor->main].parks |= activity->parked;
    }

    /* Last first, so that it passes down one generation only. */
    for (size_t i = history->actors.count; i-- > 0;) {
        if (actors[i].parent != NOBODY)
            actors[i].in_server |= actors[actors[i].parent].in_server;
    }
    FOR_EACH(actor, &history->actors)
        actor->in_server |= actors[actor->main].in_server;
}

static bool could_await_work(const struct history *history, const struct activity *activity)
{
    const struct actor *actor = &history->actors.items[activity->actor];
    if (activity->state != STATE_SLEEP || actor->has_client)
        return false;
    /* A thread that takes requests from a socket has no other queue, but its runtime may park it.
     */
    if (actor->serves)
        return activity->cause == CAUSE_FUTEX;
    if (activity->cause == CAUSE_SIGNAL)
        return true;
    if (activity->cause == CAUSE_JOIN || activity->cause == CAUSE_CHILD)
        return actor->in_server && actor->main == activity->actor;

    bool on_queue = activity->cause == CAUSE_CONDITION || activity->cause == CAUSE_FUTEX ||
                    activity->cause == CAUSE_POLL;
    return on_queue && (actor->main != activity->actor || actor->in_server);
}

static void learn_habits(const struct history *history, struct habits *habits)
{
    FOR_EACH(activity, &history->activities) {
        struct habits *own = &habits[activity->actor];
        own->total_ns += activity->sample.wall_ns;
        own->running_ns += activity->state == STATE_RUN ? activity->sample.wall_ns : 0;
        if (activity->state != STATE_SLEEP)
            continue;
        own->asleep_ns += activity->sample.wall_ns;
        own->waits_beyond_timers |= activity->cause != CAUSE_TIMER;
        if (could_await_work(history, activity) && known(activity->sample.stack)) {
            int64_t depth = own_depth(history->profile, activity->sample.stack);
            own->foot_depth = own->foot_depth ? min64(own->foot_depth, depth) : depth;
        }
    }

    FOR_EACH(span, &history->spans) {
        if (span->activity != NOBODY)
            habits[span->actor].last_wait = span->activity + 1;
    }
}

static bool is_idle(const struct history *history, const struct activity *activity,
                    const struct habits *habits)
{
    const struct actor *actor = &history->actors.items[activity->actor];
    if (activity->awaits_request || activity->parked)
        return true;

    /* A housekeeping thread: it only ever sleeps between rounds, and nobody waits for its end. */
    if (activity->cause == CAUSE_TIMER)
        return !habits->waits_beyond_timers && !actor->has_client &&
               !history->actors.items[actor->main].parks && !known(activity->sample.region) &&
               habits->running_ns < habits->asleep_ns / FAIR_SHARE_DIVISOR &&
               (actor->main != activity->actor || actor->in_server) &&
               lasted(history, activity->actor);

    if (!could_await_work(history, activity))
        return false;
    bool waited_last = habits->last_wait == activity - history->activities.items + 1;
    return !known(activity->sample.stack) || (waited_last && lasted(history, activity->actor)) ||
           own_depth(history->profile, activity->sample.stack) == habits->foot_depth;
}

void history_mark_idle(struct history *history)
{
    struct habits *habits =
        profile_calloc(history->profile, history->actors.count, sizeof(*habits));
    if (!habits)
        return;
    find_servers(history);
    learn_habits(history, habits);

    FOR_EACH(activity, &history->activities) {
        struct actor *actor = &history->actors.items[activity->actor];
        const struct habits *own = &habits[activity->actor];
        activity->sample.idle = is_idle(history, activity, own);
        actor->rests |= activity->sample.idle;
        actor->waits = own->asleep_ns > own->total_ns / FAIR_SHARE_DIVISOR;
    }

    /* A server's parent has nothing to do until the server ends. */
    FOR_EACH(span, &history->spans) {
        struct activity *wait = span->link == LINK_RELEASER && span->activity != NOBODY
                                    ? &history->activities.items[span->activity]
                                    : NULL;
        if (wait && wait->cause == CAUSE_CHILD && history->actors.items[span->peer].serves)
            wait->sample.idle = true;
    }
    free(habits);
}
