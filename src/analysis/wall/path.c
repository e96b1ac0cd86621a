/* Takes the walk from the end of a history to its start. */
#include "analysis/wall/lock_functions.h"
#include "analysis/wall/walk.h"

#include <assert.h>
#include <string.h>

static bool has_work(const struct walk *walk, uint32_t actor)
{
    const struct span *span = span_of(walk, actor);
    const struct actor *facts = &walk->history->actors.items[actor];
    if (!span || activity_of(walk, span)->sample.idle)
        return span && keeps_timers(activity_of(walk, span)) && !facts->in_server;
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
    chain_cut(walk, depth);
}

static void charge_instant(struct walk *walk, int64_t ns, bool has_server)
{
    trim_chain(walk, ns);
    /* A launcher only waits for its ranks, through pipes and sockets that do not say so. */
    struct step root = {span_of(walk, walk->rank) ? walk->rank : walk->history->root};
    if (root.actor == walk->rank && walk->depth && walk->chain->actor != root.actor)
        chain_cut(walk, 0);
    if (!walk->depth)
        chain_push(walk, root);
    for (; walk->depth; chain_cut(walk, walk->depth - 1)) {
        if (chain_follow(walk, ns))
            return;
    }
    if (chain_share(walk, NOBODY, ns) || has_server)
        return;

    walk->charges_idle = true;
    chain_follow_step(walk, root, ns);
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
        .positions = profile_calloc(history->profile, actors, sizeof(*walk.positions)),
        .working = profile_calloc(history->profile, actors, sizeof(*walk.working)),
        .earlier_span = profile_calloc(history->profile, history->spans.count, sizeof(uint32_t)),
        .lock_users = profile_calloc(history->profile, history->activities.count, sizeof(char *)),
    };
    history->span_charged_ns =
        profile_calloc(history->profile, history->spans.count, sizeof(int64_t));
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
