/* Says why something changed: which state moved, on which lock, in which region inside it. */
#include "analysis/diff/comparison.h"

/* Shares of a change from which a part is named. */
#define SECOND_CAUSE_SHARE 0.25
#define CULPRIT_SHARE 0.6
#define ECHO_SHARE 0.8

/* Spinning and blocking are one cause, under STATE_LOCK. */
static double cause_ns(const struct amount *amount, enum state cause)
{
    return (double)breakdown_part(&amount->time, cause) +
           (cause == STATE_LOCK ? (double)breakdown_part(&amount->time, STATE_SPIN) : 0);
}

/* Positive if it moved in `direction`, which is 1 or -1. */
static double cause_move_ns(const struct change *change, enum state cause, int direction)
{
    return direction * (cause_ns(&change->typical[SIDE_NEW], cause) -
                        cause_ns(&change->typical[SIDE_OLD], cause));
}

/* Of a change's children of one kind, the one that accounts for most of `ns`. Or NULL. */
static const struct change *find_culprit(const struct comparison *comparison,
                                         const struct change *change, enum subject subject,
                                         enum state cause, int direction, double ns)
{
    const struct change *culprit = NULL;
    double most_ns = ns * CULPRIT_SHARE;
    for (int64_t i = change->first_child; known(i); i = comparison->changes.items[i].next_sibling) {
        const struct change *child = &comparison->changes.items[i];
        double child_ns = subject == SUBJECT_REGION ? cause_move_ns(child, cause, direction)
                                                    : direction * (double)child->rise_ns;
        if (child->subject == subject && child_ns > most_ns) {
            culprit = child;
            most_ns = child_ns;
        }
    }
    return culprit;
}

/* The innermost region that accounts for most of `ns`; for the run, a function if one does. */
static const struct change *find_place(const struct comparison *comparison,
                                       const struct change *change, enum state cause, int direction,
                                       double ns)
{
    const struct change *place =
        cause == STATE_RUN && !comparison->unsampled
            ? find_culprit(comparison, change, SUBJECT_FUNCTION, cause, direction, ns)
            : NULL;
    if (place)
        return place;
    for (const struct change *inner = change;
         (inner = find_culprit(comparison, inner, SUBJECT_REGION, cause, direction, ns));)
        place = inner;
    return place;
}

static struct reason find_reason(const struct comparison *comparison, const struct change *change,
                                 enum state cause, int direction)
{
    double ns = cause_move_ns(change, cause, direction);
    enum subject locks = change->subject == SUBJECT_RUN ? SUBJECT_LOCK : SUBJECT_LOCK_IN_REGION;
    const struct change *lock =
        cause == STATE_LOCK ? find_culprit(comparison, change, locks, cause, direction, ns) : NULL;
    return (struct reason){cause,
                           lock ? llabs(lock->rise_ns) : (ns < 1e18 ? (int64_t)ns : INT64_MAX),
                           lock, find_place(comparison, change, cause, direction, ns)};
}

/* A thread that waits for the others sleeps longer whenever they are slower, whatever the cause. */
static bool sleep_is_an_echo(const struct change *change, int direction)
{
    double rise_ns = direction * (double)change->rise_ns;
    double awake_ns = 0;
    for (enum state cause = 0; cause < STATE_SLEEP; cause++)
        awake_ns += cause != STATE_SPIN ? cause_move_ns(change, cause, direction) : 0;
    return change->subject == SUBJECT_RUN && awake_ns >= ECHO_SHARE * rise_ns;
}

void change_explain(const struct comparison *comparison, struct change *change)
{
    int direction = change->rise_ns > 0 ? 1 : -1;
    bool passed[STATE_COUNT] = {[STATE_SPIN] = true,
                                [STATE_READY] = !comparison->counts_ready,
                                [STATE_SLEEP] = sleep_is_an_echo(change, direction)};
    double least_ns = 0;
    for (size_t i = 0; i < COUNT_OF(change->reasons); i++) {
        enum state largest = STATE_COUNT;
        for (enum state cause = 0; cause < STATE_COUNT; cause++) {
            if (passed[cause] || cause_move_ns(change, cause, direction) <= least_ns)
                continue;
            largest = cause;
            least_ns = cause_move_ns(change, cause, direction);
        }
        if (largest == STATE_COUNT)
            return;

        change->reasons[i] = find_reason(comparison, change, largest, direction);
        passed[largest] = true;
        least_ns *= SECOND_CAUSE_SHARE;
    }
}
