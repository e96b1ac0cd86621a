/* One instant of the walk: follows each wait to its peer, and charges the last. */
#include "analysis/wall/walk.h"

enum {
    SHARE_LIMIT = 16, /* Further threads take turns, which keeps the walk linear. */
    SEARCH_LIMIT = 256,
    NAMED_WAITERS = 3,
};

bool chain_push(struct walk *walk, struct step step)
{
    if (walk->depth == CHAIN_LIMIT || !span_of(walk, step.actor) ||
        walk->positions[step.actor].on_chain)
        return false;
    step.inferred |= walk->depth && walk->chain[walk->depth - 1].inferred;
    walk->positions[step.actor].on_chain = true;
    walk->chain[walk->depth++] = step;
    return true;
}

void chain_cut(struct walk *walk, size_t depth)
{
    while (walk->depth > depth)
        walk->positions[walk->chain[--walk->depth].actor].on_chain = false;
}

static void note_waiter(struct walk *walk, uint32_t activity, uint32_t actor, int64_t distance,
                        int64_t ns)
{
    struct history *history = walk->history;
    int64_t *index = map_at(&walk->waiter_index, activity, actor);
    if (!index || (!known(*index) && !ARRAY_PUSH(&history->waiters))) {
        history->profile->out_of_memory = true;
        return;
    }
    if (!known(*index)) {
        *index = (int64_t)history->waiters.count - 1;
        history->waiters.items[*index] = (struct waiter){activity, actor, 0, distance};
    }
    history->waiters.items[*index].ns += ns;
}

static void charge(struct walk *walk, int64_t ns)
{
    const struct step *top = &walk->chain[walk->depth - 1];
    const struct span *span = span_of(walk, top->actor);
    struct activity *activity = activity_of(walk, span);
    activity->charged_ns += ns;
    activity->inferred_ns += top->inferred ? ns : 0;
    bool awaits_peer = cause_has_peer(activity->cause) || activity->state == STATE_LOCK;
    activity->lost_ns += awaits_peer ? ns : 0;
    walk->history->span_charged_ns[span - walk->history->spans.items] += ns;

    for (size_t distance = 1; distance <= NAMED_WAITERS && distance < walk->depth; distance++) {
        uint32_t actor = walk->chain[walk->depth - 1 - distance].actor;
        if (activity_of(walk, span_of(walk, actor))->state != STATE_RUN)
            note_waiter(walk, span->activity, actor, (int64_t)distance, ns);
    }
    uint32_t bystander = walk->positions[top->actor].waiter;
    const struct span *wait = span_of(walk, bystander);
    if (!wait || wait->peer != top->actor || walk->positions[bystander].on_chain)
        return;
    /* One long wait for work is not for this in particular. */
    if (!activity_of(walk, wait)->sample.idle ||
        walk->positions[bystander].end_ns - wait->start_ns < walk->history->end_ns / 4)
        note_waiter(walk, span->activity, bystander, 1, ns);
}

bool chain_follow_step(struct walk *walk, struct step step, int64_t ns)
{
    size_t depth = walk->depth;
    if (chain_push(walk, step) && chain_follow(walk, ns))
        return true;
    chain_cut(walk, depth);
    return false;
}

/* A thread that takes turns at resting is likelier to be serving than one that never stops. */
static int likelihood_of_serving(const struct actor *actor)
{
    return actor->rests ? 2 : actor->waits;
}

bool chain_share(struct walk *walk, uint32_t main, int64_t ns)
{
    uint32_t chosen[SHARE_LIMIT];
    int64_t count = 0;
    int best = -1;
    size_t searched = (size_t)min64((int64_t)walk->working_count, SEARCH_LIMIT);
    walk->turn += SHARE_LIMIT + 1;
    for (size_t i = 0; i < searched && count < SHARE_LIMIT; i++) {
        uint32_t actor = walk->working[(walk->turn + i) % walk->working_count];
        const struct actor *facts = &walk->history->actors.items[actor];
        int likelihood = main == NOBODY ? 0 : likelihood_of_serving(facts);
        /* A ticker or a deadline holds nothing up while some goroutine has work. */
        likelihood = keeps_timers(activity_of(walk, span_of(walk, actor))) ? -1 : likelihood;
        if (walk->positions[actor].on_chain || (main != NOBODY && facts->main != main) ||
            likelihood < best)
            continue;
        count = likelihood > best ? 0 : count;
        best = likelihood;
        chosen[count++] = actor;
    }

    /* Within a share only one is followed, or the work would grow with each level. */
    bool was_sharing = walk->sharing;
    count = was_sharing ? min64(count, 1) : count;
    walk->sharing = true;
    size_t depth = walk->depth;
    bool charged = false;
    for (; count > 0; count--) {
        int64_t part_ns = ns / count;
        if (!chain_push(walk, (struct step){chosen[count - 1], .inferred = main != NOBODY}))
            continue;
        if (!chain_follow(walk, part_ns))
            charge(walk, part_ns);
        chain_cut(walk, depth);
        ns -= part_ns;
        charged = true;
    }
    walk->sharing = was_sharing;
    return charged;
}

/*
 * A lock that does not name its holder is held by whoever is inside the function that wants it. A
 * running thread's stack is a little old, so failing that, one will do that wants it at other
 * times.
 */
static uint32_t guess_holder(const struct walk *walk, const struct span *wait)
{
    const struct history *history = walk->history;
    const char *function = walk->lock_users[wait->activity];
    const char *program = history_process(history, wait->actor)->name;
    uint32_t rival = NOBODY;
    for (size_t i = 0; function && i < walk->working_count && i < SEARCH_LIMIT; i++) {
        const struct span *span = span_of(walk, walk->working[i]);
        const struct activity *activity = activity_of(walk, span);
        if (walk->lock_users[span->activity] ||
            history_process(history, span->actor)->name != program)
            continue;
        if (known(stack_find_call(history->profile, activity->sample.stack, function)))
            return span->actor;
        if (activity->state != STATE_SLEEP &&
            known(map_get(&walk->lock_rivals, span->actor, (uintptr_t)function)))
            rival = span->actor;
    }
    return rival;
}

static bool awaits_fellows(const struct activity *activity)
{
    return activity->cause == CAUSE_MPI || activity->awaits_team;
}

bool is_late_for(const struct walk *walk, uint32_t actor, const struct span *wait)
{
    const struct actor *late = &walk->history->actors.items[actor];
    const struct activity *activity = activity_of(walk, span_of(walk, actor));
    bool same_process = late->main == walk->history->actors.items[wait->actor].main;
    if (activity_of(walk, wait)->cause == CAUSE_MPI)
        return late->calls_mpi && !same_process && activity->cause != CAUSE_MPI;
    return activity_of(walk, wait)->awaits_team && late->in_team && same_process &&
           !activity->awaits_team;
}

/* Going back in time, the first that is found to be late is the last to have arrived. */
static bool follow_latecomer(struct walk *walk, const struct span *wait, int64_t ns)
{
    walk->turn++;
    for (size_t i = 0; i < walk->working_count && i < SEARCH_LIMIT; i++) {
        uint32_t actor = walk->working[(walk->turn + i) % walk->working_count];
        struct step step = {actor, .lasting = true, .credit_ns = CREDIT_PER_WAIT * ns};
        if (is_late_for(walk, actor, wait) && chain_follow_step(walk, step, ns))
            return true;
    }
    return false;
}

static bool follow_peer(struct walk *walk, const struct span *span, int64_t ns)
{
    const struct actor *actors = walk->history->actors.items;
    const struct activity *activity = activity_of(walk, span);
    struct step step = {span->peer, span->inferred};
    if (awaits_fellows(activity) && follow_latecomer(walk, span, ns))
        return true;
    if (span->link == LINK_NONE)
        return chain_follow_step(walk, (struct step){guess_holder(walk, span), true}, ns);
    /* Whoever handed the lock on had it, or else was waiting for it too and leads further. */
    if (span->link == LINK_RELEASER && activity->state == STATE_LOCK)
        return chain_follow_step(walk, (struct step){guess_holder(walk, span), true}, ns) ||
               chain_follow_step(walk, (struct step){span->peer, true}, ns);
    if (span->link == LINK_PROCESS)
        return chain_share(walk, actors[span->peer].main, ns);
    /* A server's threads do not wait for each other's end; they all serve. */
    if (awaits_an_end(activity) && actors[span->peer].serves && actors[span->actor].in_server)
        return false;

    /* A socket's two ends take turns, where a pipe's work side by side. */
    step.lasting = span->link == LINK_RELEASER ? !span->inferred : activity->cause == CAUSE_PIPE;
    /* A child that was killed had no work that anybody needed. */
    bool killed =
        activity->cause == CAUSE_CHILD && known(history_process(walk->history, span->peer)->signal);
    step.lasting &= !killed;
    step.credit_ns = CREDIT_PER_WAIT * ns;
    /* What let a scheduler such as make start its next job was all on the path. */
    int64_t *born_ns = &walk->chain[walk->depth - 1].child_born_ns;
    if (walk->positions[span->actor].end_ns <= *born_ns) {
        *born_ns = 0;
        if (span->link == LINK_RELEASER && actors[span->peer].main == span->peer)
            step.credit_ns = walk->history->end_ns;
    }
    return chain_follow_step(walk, step, ns) ||
           (span->link == LINK_END && chain_share(walk, actors[span->peer].main, ns));
}

/* Whether the last actor of the chain, which leads nowhere, is just waiting for work. */
static bool is_resting(const struct walk *walk, const struct span *span)
{
    const struct activity *activity = activity_of(walk, span);
    bool cut_short = walk->positions[span->actor].cut_short;
    if (awaits_an_end(activity) && (span_of(walk, span->peer) || cut_short))
        return !walk->charges_idle;
    if (!activity->sample.idle)
        return false;
    if (walk->depth > 1 && span_of(walk, walk->chain[walk->depth - 2].actor)->link == LINK_END)
        return true;
    return !walk->charges_idle && (walk->history->actors.items[span->actor].in_server ||
                                   cut_short || activity->cause == CAUSE_SIGNAL);
}

bool chain_follow(struct walk *walk, int64_t ns)
{
    const struct span *span = span_of(walk, walk->chain[walk->depth - 1].actor);
    if (follow_peer(walk, span, ns))
        return true;
    if (is_resting(walk, span))
        return false;
    charge(walk, ns);
    return true;
}
