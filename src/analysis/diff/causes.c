/* Says why something changed: which state moved, on which lock, in which region inside it. */
#include "analysis/diff/comparison.h"

#include <math.h>

/* Shares of a change from which a part is named. */
#define SECOND_CAUSE_SHARE 0.25
#define CULPRIT_SHARE 0.6
#define ECHO_SHARE 0.8
#define CALLS_SHARE 0.05

/* Spinning and blocking are one cause, under STATE_LOCK. */
static const char *const cause_names[STATE_COUNT] = {
    [STATE_RUN] = "CPU time",          [STATE_LOCK] = "lock wait",
    [STATE_GC] = "garbage collection", [STATE_READY] = "waiting for a CPU",
    [STATE_SLEEP] = "time asleep",
};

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
static const char *describe_place(struct comparison *comparison, const struct change *change,
                                  enum state cause, int direction, double ns)
{
    const struct change *place =
        cause == STATE_RUN && !comparison->unsampled
            ? find_culprit(comparison, change, SUBJECT_FUNCTION, cause, direction, ns)
            : NULL;
    if (place)
        return profile_format(&comparison->notes, ", mostly in the function %s", place->name);
    for (const struct change *inner = change;
         (inner = find_culprit(comparison, inner, SUBJECT_REGION, cause, direction, ns));)
        place = inner;
    return place ? profile_format(&comparison->notes, ", mostly in %s", place->name) : "";
}

static const char *describe_cause(struct comparison *comparison, const struct change *change,
                                  enum state cause, int direction)
{
    double ns = cause_move_ns(change, cause, direction);
    enum subject locks = change->subject == SUBJECT_RUN ? SUBJECT_LOCK : SUBJECT_LOCK_IN_REGION;
    const struct change *lock =
        cause == STATE_LOCK ? find_culprit(comparison, change, locks, cause, direction, ns) : NULL;
    double shown_ns = lock ? direction * (double)lock->rise_ns : ns;
    return profile_format(&comparison->notes, "%s%s%s %s by %s%s", cause_names[cause],
                          lock ? " on " : "", lock ? lock->name : "",
                          direction > 0 ? "rose" : "fell",
                          format_duration(shown_ns < 1e18 ? (int64_t)shown_ns : INT64_MAX).text,
                          describe_place(comparison, change, cause, direction, ns));
}

static const char *joined(struct comparison *comparison, const char *first, const char *second)
{
    if (!first || !second)
        return first ? first : second;
    return profile_format(&comparison->notes, "%s; %s", first, second);
}

/* A thread that waits for the others sleeps longer whenever they are slower, whatever the cause. */
static bool sleep_is_an_echo(const struct change *change, int direction)
{
    double rise_ns = direction * (double)change->rise_ns;
    double awake_ns = 0;
    for (enum state cause = 0; cause < STATE_SLEEP; cause++)
        awake_ns += cause_names[cause] ? cause_move_ns(change, cause, direction) : 0;
    return change->subject == SUBJECT_RUN && awake_ns >= ECHO_SHARE * rise_ns;
}

static const char *describe_causes(struct comparison *comparison, const struct change *change)
{
    int direction = change->rise_ns > 0 ? 1 : -1;
    double least_ns = 0;
    const char *why = NULL;
    unsigned passed = sleep_is_an_echo(change, direction) ? 1U << STATE_SLEEP : 0;
    passed |= comparison->counts_ready ? 0 : 1U << STATE_READY;
    for (int round = 0; round < 2; round++) {
        enum state largest = STATE_COUNT;
        for (enum state cause = 0; cause < STATE_COUNT; cause++) {
            if (!cause_names[cause] || passed & 1U << cause ||
                cause_move_ns(change, cause, direction) <= least_ns)
                continue;
            largest = cause;
            least_ns = cause_move_ns(change, cause, direction);
        }
        if (largest == STATE_COUNT)
            break;
        why = joined(comparison, why, describe_cause(comparison, change, largest, direction));
        passed |= 1U << largest;
        least_ns *= SECOND_CAUSE_SHARE;
    }
    return why;
}

static const char *describe_count(struct comparison *comparison, const struct change *change)
{
    int64_t before = change->typical[SIDE_OLD].count;
    int64_t after = change->typical[SIDE_NEW].count;
    if (change->subject == SUBJECT_RUN ||
        fabs((double)after - (double)before) <= CALLS_SHARE * (double)before)
        return NULL;
    return profile_format(&comparison->notes, "%s went from %s to %s",
                          change->subject == SUBJECT_REGION ? "calls" : "waits",
                          format_count(before).text, format_count(after).text);
}

const char *change_explain(struct comparison *comparison, int64_t index)
{
    const struct change *change = &comparison->changes.items[index];
    if (change->verdict == VERDICT_ADDED || change->verdict == VERDICT_REMOVED)
        return change->verdict == VERDICT_ADDED ? "it is new" : "it is gone";
    if (change->subject != SUBJECT_LOCK)
        return joined(comparison, describe_causes(comparison, change),
                      describe_count(comparison, change));
    const char *times = profile_format(&comparison->notes, "from %s to %s",
                                       format_duration(change->typical[SIDE_OLD].ns).text,
                                       format_duration(change->typical[SIDE_NEW].ns).text);
    return joined(comparison, times, describe_count(comparison, change));
}
