/* Time lost waiting for user-space locks, and at barriers. */
#include "model/lock_ranking.h"
#include "model/losses.h"

#include <string.h>

static void add_losses(struct losses *losses, enum lock_class class)
{
    const struct profile *profile = losses->groups->profile;
    lock_ranking ranking = {0};
    lock_ranking_build(&ranking, losses->groups, class);
    FOR_EACH(lock, &ranking) {
        if (!losses_admit(losses, lock->total_ns))
            break;
        if (!lock->space || strcmp(lock->space, SPACE_USER) != 0)
            continue;
        struct short_place caller = place_shorten(lock->caller);
        struct loss_label region = known(lock->region) ? loss_region_label(profile, lock->region)
                                                       : (struct loss_label){""};
        const char *where = *region.text ? region.text : caller.text;
        if (class == LOCK_IMBALANCE)
            losses_add(losses, lock->total_ns, STATE_SLEEP,
                       "of imbalance: waiting for other threads at %s in %s",
                       place_shorten(lock->lock).text, where);
        else
            losses_add(losses, lock->total_ns,
                       lock->spin_ns > lock->total_ns / 2 ? STATE_SPIN : STATE_LOCK,
                       "waiting for %s in %s%s%s", place_shorten(lock->lock).text, where,
                       lock->holder ? ", held by " : "",
                       lock->holder ? place_shorten(lock->holder).text : "");
    }
    ARRAY_FREE(&ranking);
}

void find_lock_losses(struct losses *losses)
{
    add_losses(losses, LOCK_CONTENTION);
    add_losses(losses, LOCK_IMBALANCE);
}
