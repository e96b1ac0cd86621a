/* Time lost waiting for user-space locks, and at barriers. */
#include "analysis/losses/losses.h"

#include "base/text.h"

/* A region inside another is named instead if it explains this much of its imbalance. */
#define INNER_SHARE 0.8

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
    FOR_EACH(loss, losses) {
        double ns = loss->kind == LOSS_BARRIER ? waiting_from(losses, &loss->lock, row) : 0;
        if (ns > 0 && (double)loss->ns >= ns / 2)
            return true;
    }
    return false;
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

void find_lock_losses(struct losses *losses)
{
    lock_ranking locks = {0};
    lock_ranking_build(&locks, losses->groups, LOCK_CONTENTION);
    FOR_EACH(lock, &locks) {
        enum state state = lock->spin_ns > lock->total_ns / 2 ? STATE_SPIN : STATE_LOCK;
        if (same_text(lock->space, SPACE_USER))
            losses_add(losses, (struct loss){LOSS_LOCK, state, lock->total_ns, .lock = *lock});
    }
    ARRAY_FREE(&locks);

    lock_ranking_build(&locks, losses->groups, LOCK_IMBALANCE);
    FOR_EACH(barrier, &locks) {
        if (losses_admit(losses, barrier->total_ns))
            losses_add(losses,
                       (struct loss){LOSS_BARRIER, STATE_SLEEP, barrier->total_ns, .lock = *barrier,
                                     .imbalance = cause_of(losses, barrier)});
    }
    ARRAY_FREE(&locks);
}
