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
#pragma once

#include "analysis/wall/history.h"

enum {
    CHAIN_LIMIT = 64,
    CREDIT_PER_WAIT = 3, /* So a thread that waits for a quarter of its time is off the path. */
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
static inline const struct span *span_of(const struct walk *walk, uint32_t actor)
{
    uint32_t index = actor == NOBODY ? NOBODY : walk->positions[actor].span;
    const struct span *span = index == NOBODY ? NULL : &walk->history->spans.items[index];
    return span && span->activity != NOBODY ? span : NULL;
}

static inline struct activity *activity_of(const struct walk *walk, const struct span *span)
{
    return &walk->history->activities.items[span->activity];
}

static inline bool awaits_an_end(const struct activity *activity)
{
    return activity->cause == CAUSE_JOIN || activity->cause == CAUSE_CHILD;
}

/* The thread of Go that waits for the next of all goroutines' timers. */
static inline bool keeps_timers(const struct activity *activity)
{
    return activity->parked && activity->cause == CAUSE_TIMER;
}

/* Whether `actor` is a rank, or a thread of the team, that has not yet come to where `wait` is. */
bool is_late_for(const struct walk *walk, uint32_t actor, const struct span *wait);

/* False if the actor is not alive, or is on the chain already. */
bool chain_push(struct walk *walk, struct step step);
void chain_cut(struct walk *walk, size_t depth);

/* Extends the chain and charges its end. False if that is resting, and nothing was charged. */
bool chain_follow(struct walk *walk, int64_t ns);
bool chain_follow_step(struct walk *walk, struct step step, int64_t ns);

/* Gives `ns` to those with work, in the process of `main` or else in all. False if there is none.
 */
bool chain_share(struct walk *walk, uint32_t main, int64_t ns);
