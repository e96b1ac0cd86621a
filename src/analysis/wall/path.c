/*
 * The critical path. The walk goes back in time, and charges each instant to the end of a chain
 * that starts at the command's main thread and follows each wait to its peer.
 *
 * A peer that released a wait was also needed before the wait began, while the waiter still had
 * work of its own. So the walk stays with it on credit, in proportion to the wait. Without that
 * limit, a background thread that is stopped and joined at the end would get the whole run.
 *
 * Where the chain ends in a wait for new work, the instant goes in equal shares to all that have
 * work. If none has, it is idle and goes to nobody.
 */
#include "analysis/wall/history.h"
#include "analysis/wall/lock_functions.h"

#include <assert.h>
#include <string.h>

enum {
    CHAIN_LIMIT = 64,
    CREDIT_PER_WAIT = 3, /* So a thread that waits for a quarter of its time is off the path. */
    SHARE_LIMIT = 16,    /* Further threads take turns, which keeps the walk linear. */
    SEARCH_LIMIT = 256,
    NAMED_WAITERS = 3,
};

struct step {
    uint32_t actor;
    bool inferred;
    bool lasting; /* It may stay on the chain on credit. */
    int64_t credit_ns;
    int64_t child_born_ns; /* If the walk came back to it at a child's birth. */
};

/* An actor at the walk's instant. */
struct position {
    uint32_t span;   /* NOBODY before its first. */
    int64_t end_ns;  /* Of that span. */
    uint32_t slot;   /* In `working`, or NOBODY. */
    uint32_t waiter; /* The last actor that was found to wait for it. */
    bool cut_short;  /* Its span lasted until the run or a signal ended it. */
    bool on_chain;
};

struct walk {
    struct history *history;
    struct position *positions;
    uint32_t *earlier_span;
    const char **lock_users; /* By activity: the function that wanted the lock, or NULL. */
    struct map lock_rivals;  /* Has each such actor and function. */
    uint32_t *working;
    size_t working_count;
    size_t turn;
    uint32_t rank; /* The main thread of a rank that is or was alive, or NOBODY. */
    struct step chain[CHAIN_LIMIT];
    size_t depth;
    struct map waiter_index;
    bool sharing;
    bool charges_idle; /* The last resort, for a program that is no server. */
};

/* NULL if it is not alive. */
static const struct span *span_of(const struct walk *walk, uint32_t actor)
{
    uint32_t index = actor == NOBODY ? NOBODY : walk->positions[actor].span;
    const struct span *span = index == NOBODY ? NULL : &walk->history->spans.items[index];
    return span && span->activity != NOBODY ? span : NULL;
}

static struct activity *activity_of(const struct walk *walk, const struct span *span)
{
    return &walk->history->activities.items[span->activity];
}

static bool awaits_an_end(const struct activity *activity)
{
    return activity->cause == CAUSE_JOIN || activity->cause == CAUSE_CHILD;
}

static bool has_work(const struct walk *walk, uint32_t actor)
{
    const struct span *span = span_of(walk, actor);
    if (!span || activity_of(walk, span)->sample.idle)
        return false;
    const struct actor *facts = &walk->history->actors.items[actor];
    bool takes_work = facts->serves || facts->has_client || (facts->rests && facts->main != actor);
    return takes_work || !awaits_an_end(activity_of(walk, span));
}

static void move_to(struct walk *walk, uint32_t actor, uint32_t index)
{
    struct position *position = &walk->positions[actor];
    position->span = index;
    const struct span *span = span_of(walk, actor);
    if (span && span->link != LINK_NONE && span->link != LINK_PROCESS)
        walk->positions[span->peer].waiter = actor;

    if (span && walk->history->actors.items[actor].calls_mpi && !span_of(walk, walk->rank))
        walk->rank = walk->history->actors.items[actor].main;

    bool works = has_work(walk, actor);
    if (works && position->slot == NOBODY) {
        position->slot = (uint32_t)walk->working_count;
        walk->working[walk->working_count++] = actor;
    } else if (!works && position->slot != NOBODY) {
        uint32_t moved = walk->working[--walk->working_count];
        walk->working[position->slot] = moved;
        walk->positions[moved].slot = position->slot;
        position->slot = NOBODY;
    }
}

static bool push(struct walk *walk, struct step step)
{
    if (walk->depth == CHAIN_LIMIT || !span_of(walk, step.actor) ||
        walk->positions[step.actor].on_chain)
        return false;
    step.inferred |= walk->depth && walk->chain[walk->depth - 1].inferred;
    walk->positions[step.actor].on_chain = true;
    walk->chain[walk->depth++] = step;
    return true;
}

static void cut_chain(struct walk *walk, size_t depth)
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

static bool follow(struct walk *walk, int64_t ns);

static bool follow_step(struct walk *walk, struct step step, int64_t ns)
{
    size_t depth = walk->depth;
    if (push(walk, step) && follow(walk, ns))
        return true;
    cut_chain(walk, depth);
    return false;
}

/* A thread that takes turns at resting is likelier to be serving than one that never stops. */
static int likelihood_of_serving(const struct actor *actor)
{
    return actor->rests ? 2 : actor->waits;
}

/* Gives `ns` to those with work, in the process of `main` or else in all. False if there is none.
 */
static bool share(struct walk *walk, uint32_t main, int64_t ns)
{
    uint32_t chosen[SHARE_LIMIT];
    int64_t count = 0;
    int best = 0;
    size_t searched = (size_t)min64((int64_t)walk->working_count, SEARCH_LIMIT);
    walk->turn += SHARE_LIMIT + 1;
    for (size_t i = 0; i < searched && count < SHARE_LIMIT; i++) {
        uint32_t actor = walk->working[(walk->turn + i) % walk->working_count];
        const struct actor *facts = &walk->history->actors.items[actor];
        int likelihood = main == NOBODY ? 0 : likelihood_of_serving(facts);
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
        if (!push(walk, (struct step){chosen[count - 1], .inferred = main != NOBODY}))
            continue;
        if (!follow(walk, part_ns))
            charge(walk, part_ns);
        cut_chain(walk, depth);
        ns -= part_ns;
        charged = true;
    }
    walk->sharing = was_sharing;
    return charged;
}

static bool stack_has(const struct profile *profile, int64_t stack, const char *function)
{
    for (; known(stack); stack = stack_caller(profile, stack)) {
        if (stack_frame(profile, stack)->function == function)
            return true;
    }
    return false;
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
        if (stack_has(history->profile, activity->sample.stack, function))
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

/* Whether `actor` is a rank, or a thread of the team, that has not yet come to where `wait` is. */
static bool is_late_for(const struct walk *walk, uint32_t actor, const struct span *wait)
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
        if (is_late_for(walk, actor, wait) && follow_step(walk, step, ns))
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
        return follow_step(walk, (struct step){guess_holder(walk, span), true}, ns);
    /* Whoever handed the lock on had it, or else was waiting for it too and leads further. */
    if (span->link == LINK_RELEASER && activity->state == STATE_LOCK)
        return follow_step(walk, (struct step){guess_holder(walk, span), true}, ns) ||
               follow_step(walk, (struct step){span->peer, true}, ns);
    if (span->link == LINK_PROCESS)
        return share(walk, actors[span->peer].main, ns);
    /* A server's threads do not wait for each other's end; they all serve. */
    if (awaits_an_end(activity) && actors[span->peer].serves && actors[span->actor].in_server)
        return false;

    /* A socket's two ends take turns, where a pipe's work side by side. */
    step.lasting = span->link == LINK_RELEASER ? !span->inferred : activity->cause == CAUSE_PIPE;
    step.credit_ns = CREDIT_PER_WAIT * ns;
    /* What let a scheduler such as make start its next job was all on the path. */
    int64_t *born_ns = &walk->chain[walk->depth - 1].child_born_ns;
    if (walk->positions[span->actor].end_ns <= *born_ns) {
        *born_ns = 0;
        if (span->link == LINK_RELEASER && actors[span->peer].main == span->peer &&
            !known(history_process(walk->history, span->peer)->signal))
            step.credit_ns = walk->history->end_ns;
    }
    return follow_step(walk, step, ns) ||
           (span->link == LINK_END && share(walk, actors[span->peer].main, ns));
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

/* Extends the chain and charges its end. False if that is resting, and nothing was charged. */
static bool follow(struct walk *walk, int64_t ns)
{
    const struct span *span = span_of(walk, walk->chain[walk->depth - 1].actor);
    if (follow_peer(walk, span, ns))
        return true;
    if (is_resting(walk, span))
        return false;
    charge(walk, ns);
    return true;
}

static bool leads_back(const struct walk *walk, const struct span *span, size_t depth)
{
    for (size_t i = 0; span->link != LINK_NONE && i < depth; i++) {
        if (walk->chain[i].actor == span->peer)
            return true;
    }
    return false;
}

/* Keeps as much of the last instant's chain as holds in this one. */
static void trim_chain(struct walk *walk, int64_t ns)
{
    size_t depth = walk->depth && span_of(walk, walk->chain[0].actor) ? 1 : 0;
    for (; depth && depth < walk->depth; depth++) {
        struct step *step = &walk->chain[depth];
        const struct span *span = span_of(walk, step->actor);
        if (!span)
            walk->chain[depth - 1].child_born_ns = walk->positions[step->actor].end_ns;
        if (!span || !step->lasting)
            break;

        const struct span *wait = span_of(walk, walk->chain[depth - 1].actor);
        if (is_late_for(walk, wait->actor, span))
            break;
        if (wait->peer == step->actor || is_late_for(walk, step->actor, wait)) {
            step->credit_ns += CREDIT_PER_WAIT * ns;
            continue;
        }
        bool stranded = span->link == LINK_NONE && activity_of(walk, span)->sample.idle;
        if (step->credit_ns < ns || stranded || leads_back(walk, span, depth))
            break;
        step->credit_ns -= ns;
    }
    cut_chain(walk, depth);
}

static void charge_instant(struct walk *walk, int64_t ns, bool has_server)
{
    trim_chain(walk, ns);
    /* A launcher only waits for its ranks, through pipes and sockets that do not say so. */
    struct step root = {span_of(walk, walk->rank) ? walk->rank : walk->history->root};
    if (root.actor == walk->rank && walk->depth && walk->chain->actor != root.actor)
        cut_chain(walk, 0);
    if (!walk->depth)
        push(walk, root);
    for (; walk->depth; cut_chain(walk, walk->depth - 1)) {
        if (follow(walk, ns))
            return;
    }
    if (share(walk, NOBODY, ns) || has_server)
        return;

    walk->charges_idle = true;
    follow_step(walk, root, ns);
    walk->charges_idle = false;
}

static void find_lock_users(struct walk *walk)
{
    const struct history *history = walk->history;
    for (size_t i = 0; i < history->activities.count; i++) {
        const struct activity *activity = &history->activities.items[i];
        if (activity->state != STATE_LOCK && activity->state != STATE_SPIN)
            continue;
        int64_t stack = stack_outside_lock(history->profile, activity->sample.stack);
        walk->lock_users[i] = known(stack) ? stack_frame(history->profile, stack)->function : NULL;
        int64_t *mark = map_at(&walk->lock_rivals, activity->actor, (uintptr_t)walk->lock_users[i]);
        if (mark)
            *mark = true;
    }
}

/* Puts every actor at its last span. Returns whether any of them serves. */
static bool go_to_end(struct walk *walk)
{
    const struct history *history = walk->history;
    for (size_t i = 0; i < history->actors.count; i++)
        walk->positions[i] = (struct position){NOBODY, history->end_ns, NOBODY, NOBODY};
    for (size_t i = 0; i < history->spans.count; i++) {
        const struct span *span = &history->spans.items[i];
        assert(span->actor < history->actors.count);
        assert(i == 0 || span[-1].start_ns <= span->start_ns);
        walk->earlier_span[i] = walk->positions[span->actor].span;
        walk->positions[span->actor].span = (uint32_t)i;
    }

    bool has_server = false;
    for (uint32_t actor = 0; actor < history->actors.count; actor++) {
        const char *end = history_process(history, actor)->end;
        walk->positions[actor].cut_short = end && strcmp(end, END_EXIT) != 0;
        move_to(walk, actor, walk->positions[actor].span);
        has_server |= history->actors.items[actor].serves;
    }
    return has_server;
}

static void walk_back(struct walk *walk)
{
    struct history *history = walk->history;
    find_lock_users(walk);
    bool has_server = go_to_end(walk);

    int64_t now_ns = history->end_ns;
    for (size_t i = history->spans.count; i-- > 0;) {
        const struct span *span = &history->spans.items[i];
        if (span->start_ns < now_ns) {
            charge_instant(walk, now_ns - span->start_ns, has_server);
            now_ns = span->start_ns;
        }
        walk->positions[span->actor].cut_short &= span->activity == NOBODY;
        walk->positions[span->actor].end_ns = span->start_ns;
        move_to(walk, span->actor, walk->earlier_span[i]);
    }

    /* What the program had to wait for was not idleness, whatever it looked like. */
    FOR_EACH(activity, &history->activities)
        activity->sample.idle &= activity->charged_ns <= activity->sample.wall_ns / 2;
}

void history_walk(struct history *history)
{
    size_t actors = history->actors.count;
    struct walk walk = {
        .history = history,
        .rank = NOBODY,
        .positions = history_allocate(history, actors, sizeof(*walk.positions)),
        .working = history_allocate(history, actors, sizeof(*walk.working)),
        .earlier_span = history_allocate(history, history->spans.count, sizeof(uint32_t)),
        .lock_users = history_allocate(history, history->activities.count, sizeof(char *)),
    };
    history->span_charged_ns = history_allocate(history, history->spans.count, sizeof(int64_t));
    if (walk.positions && walk.working && walk.earlier_span && walk.lock_users &&
        history->span_charged_ns)
        walk_back(&walk);

    free(walk.positions);
    free(walk.working);
    free(walk.earlier_span);
    free(walk.lock_users);
    map_free(&walk.lock_rivals);
    map_free(&walk.waiter_index);
}
