/* Says why something changed: which state moved, on which lock, in which region inside it. */
#include "analysis/diff/comparison.h"

/* Shares of a change from which a part is named. */
#define SECOND_CAUSE_SHARE 0.25
#define CULPRIT_SHARE 0.6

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
        bool in_state = subject != SUBJECT_BOTTLENECK ||
                        (child->state == STATE_SPIN ? STATE_LOCK : child->state) == cause;
        if (child->subject == subject && in_state && child_ns > most_ns) {
            culprit = child;
            most_ns = child_ns;
        }
    }
    return culprit;
}

/* The innermost region that accounts for most of `ns`; for the run, first a bottleneck or function.
 */
static const struct change *find_location(const struct comparison *comparison,
                                          const struct change *change, enum state cause,
                                          int direction, double ns)
{
    const struct change *culprit = NULL;
    if (comparison_has_paths(comparison))
        culprit = find_culprit(comparison, change, SUBJECT_BOTTLENECK, cause, direction, ns);
    else if (cause == STATE_RUN && !comparison->unsampled)
        culprit = find_culprit(comparison, change, SUBJECT_FUNCTION, cause, direction, ns);
    if (culprit)
        return culprit;

    for (const struct change *inner = change;
         (inner = find_culprit(comparison, inner, SUBJECT_REGION, cause, direction, ns));)
        culprit = inner;
    return culprit;
}

static struct reason find_reason(const struct comparison *comparison, const struct change *change,
                                 enum state cause, int direction, double ns)
{
    struct reason reason = {cause, to_int64(ns),
                            .culprit = find_location(comparison, change, cause, direction, ns)};
    if (cause != STATE_LOCK || (reason.culprit && reason.culprit->subject == SUBJECT_BOTTLENECK))
        return reason;

    /* A lock's time is a sum over threads, as a region's is, and a run's is not. */
    bool whole = change->subject == SUBJECT_RUN;
    reason.lock =
        find_culprit(comparison, change, whole ? SUBJECT_LOCK : SUBJECT_LOCK_IN_REGION, cause,
                     direction, whole ? cause_move_ns(change, cause, direction) : ns);
    if (reason.lock && !whole)
        reason.ns = llabs(reason.lock->rise_ns);
    return reason;
}

void change_explain(const struct comparison *comparison, struct change *change)
{
    const struct change *timed =
        change->subject == SUBJECT_RUN ? &comparison->changes.items[CRITICAL_PATH] : change;
    int direction = change->rise_ns > 0 ? 1 : -1;
    bool passed[STATE_COUNT] = {[STATE_SPIN] = true, [STATE_READY] = !comparison->counts_ready};
    double least_ns = 0;
    for (size_t i = 0; i < COUNT_OF(change->reasons); i++) {
        enum state largest = STATE_COUNT;
        for (enum state cause = 0; cause < STATE_COUNT; cause++) {
            if (passed[cause] || cause_move_ns(timed, cause, direction) <= least_ns)
                continue;
            largest = cause;
            least_ns = cause_move_ns(timed, cause, direction);
        }
        if (largest == STATE_COUNT)
            return;

        change->reasons[i] = find_reason(comparison, change, largest, direction, least_ns);
        passed[largest] = true;
        least_ns *= SECOND_CAUSE_SHARE;
    }
}

/* A bottleneck that moved is named by what moved in it, and another by what most of it is. */
static double weight_ns(const struct change *part, const struct change *whole)
{
    if (change_has_moved(whole))
        return (whole->rise_ns > 0 ? 1 : -1) * (double)part->rise_ns;
    return (double)part->typical[SIDE_OLD].ns + (double)part->typical[SIDE_NEW].ns;
}

void bottleneck_describe(const struct comparison *comparison, struct change *change)
{
    const struct change *changes = comparison->changes.items;
    for (int64_t i = change->first_child; known(i); i = changes[i].next_sibling) {
        if (weight_ns(&changes[i], change) <= CULPRIT_SHARE * weight_ns(change, change))
            continue;
        const struct change *counted = &changes[changes[i].link];
        if (changes[i].subject == SUBJECT_OBJECT)
            change->object = &changes[i];
        /* A region that one side lacks may only have had another name there. */
        else if (counted->subject == SUBJECT_LOCK || !change_is_one_sided(counted))
            change->counted = counted;
    }
}
