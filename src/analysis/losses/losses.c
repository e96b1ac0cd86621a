#include "analysis/losses/losses.h"

/* A loss is worth a line from 2% of the run and a millisecond. */
enum {
    SMALLEST_SHARE = 50
};

void losses_find(struct losses *losses, const struct groups *groups)
{
    *losses = (struct losses){groups};
    find_waiting_losses(losses);
    find_lock_losses(losses);
    find_imbalance_losses(losses);
    find_gc_losses(losses);
}

bool losses_admit(const struct losses *losses, int64_t ns)
{
    if (ns < max64(known_or(losses->groups->elapsed_ns, 0) / SMALLEST_SHARE, NS_PER_MS))
        return false;
    return losses->count < LOSS_LIMIT || ns > losses->items[LOSS_LIMIT - 1].ns;
}

void losses_add(struct losses *losses, struct loss loss)
{
    if (!losses_admit(losses, loss.ns))
        return;

    size_t at = losses->count < LOSS_LIMIT ? losses->count++ : LOSS_LIMIT - 1;
    for (; at > 0 && losses->items[at - 1].ns < loss.ns; at--)
        losses->items[at] = losses->items[at - 1];
    losses->items[at] = loss;
}
