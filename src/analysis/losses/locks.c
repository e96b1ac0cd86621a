/* Time lost waiting for user-space locks, and at barriers. */
#include "analysis/locks/ranking.h"
#include "analysis/losses/losses.h"

#include "base/number.h"

#include <stdio.h>
#include <string.h>

/* A region inside another is named instead if it explains this much of its imbalance. */
#define INNER_SHARE 0.8

/* A place that accounts for less of a wait than this is given with its share. */
#define NEARLY_ALL 0.9

static bool is_partial(const struct ranked_lock *lock, enum aspect aspect)
{
    return (double)lock->led_ns[aspect] < NEARLY_ALL * (double)lock->total_ns;
}

struct where {
    char text[sizeof(struct short_place) + 2 * sizeof(struct figure)];
};

static struct where where_of(const struct profile *profile, const struct ranked_lock *lock)
{
    struct where where;
    enum aspect aspect = known(lock->region) ? ASPECT_REGION : ASPECT_CALLER;
    struct short_place place = place_shorten(
        known(lock->region) ? loss_region_label(profile, lock->region).text : lock->caller);
    if (is_partial(lock, aspect))
        snprintf(where.text, sizeof(where.text), ", %s of it in %s",
                 format_share(lock->led_ns[aspect], lock->total_ns).text, place.text);
    else
        snprintf(where.text, sizeof(where.text), " in %s", place.text);
    return where;
}

/* What all the threads of a team waited for the slowest, if that could be at this barrier. */
static double waiting_from(const struct losses *losses, const struct ranked_lock *barrier,
                           const struct imbalance *row)
{
    const struct groups *groups = losses->groups;
    bool within =
        !known(barrier->region) ||
        groups->region_group_of[row->region] == groups->region_group_of[barrier->region] ||
        loss_lies_inside(groups->profile, row->region, barrier->region);
    return within && row->in_step == true && !imbalance_is_over_ranks(row)
               ? (double)row->lost_ns * (double)row->count
               : 0;
}

bool barrier_tells_of(const struct losses *losses, const struct imbalance *row)
{
    lock_ranking barriers = {0};
    lock_ranking_build(&barriers, losses->groups, LOCK_IMBALANCE);
    bool told = false;
    FOR_EACH(barrier, &barriers) {
        double ns = waiting_from(losses, barrier, row);
        told |= ns > 0 && (double)barrier->total_ns >= ns / 2;
    }
    ARRAY_FREE(&barriers);
    return told;
}

/* The innermost region whose imbalance accounts for half of the barrier's waits, or NULL. */
static const struct imbalance *cause_of(const struct losses *losses,
                                        const struct ranked_lock *barrier)
{
    const struct profile *profile = losses->groups->profile;
    const struct imbalance *cause = NULL;
    double most_ns = (double)barrier->total_ns / 2;
    FOR_EACH(row, &profile->imbalance) {
        double ns = waiting_from(losses, barrier, row);
        bool inner = cause && ns >= INNER_SHARE * most_ns &&
                     loss_lies_inside(profile, row->region, cause->region);
        if ((ns > most_ns || inner) && (double)barrier->total_ns >= ns / 2) {
            cause = row;
            most_ns = ns;
        }
    }
    return cause;
}

static void add_barrier(struct losses *losses, const struct ranked_lock *barrier)
{
    const struct profile *profile = losses->groups->profile;
    const struct imbalance *cause = cause_of(losses, barrier);
    char why[LOSS_TEXT_BYTES / 2] = "";
    if (cause)
        snprintf(why, sizeof(why), "; in %s the slowest of %s took %s, the mean %s",
                 loss_region_label(profile, cause->region).text, format_count(cause->count).text,
                 format_duration(cause->max_ns).text, format_duration(cause->mean_ns).text);
    losses_add(losses, barrier->total_ns, STATE_SLEEP,
               "of imbalance: waiting for other threads at %s%s%s",
               place_shorten(barrier->lock).text, where_of(profile, barrier).text, why);
}

static void add_lock(struct losses *losses, const struct ranked_lock *lock)
{
    const char *held = is_partial(lock, ASPECT_HOLDER) ? ", held most by " : ", held by ";
    losses_add(losses, lock->total_ns, lock->spin_ns > lock->total_ns / 2 ? STATE_SPIN : STATE_LOCK,
               "waiting for %s%s%s%s", place_shorten(lock->lock).text,
               where_of(losses->groups->profile, lock).text, lock->holder ? held : "",
               lock->holder ? place_shorten(lock->holder).text : "");
}

static void add_each(struct losses *losses, enum lock_class class,
                     void (*add)(struct losses *losses, const struct ranked_lock *lock))
{
    lock_ranking ranking = {0};
    lock_ranking_build(&ranking, losses->groups, class);
    FOR_EACH(lock, &ranking) {
        if (!losses_admit(losses, lock->total_ns))
            break;
        if (lock->space && strcmp(lock->space, SPACE_USER) == 0)
            add(losses, lock);
    }
    ARRAY_FREE(&ranking);
}

void find_lock_losses(struct losses *losses)
{
    add_each(losses, LOCK_CONTENTION, add_lock);
    add_each(losses, LOCK_IMBALANCE, add_barrier);
}
