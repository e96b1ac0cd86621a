/* Imbalance that the ranks' totals hide. */
#include "analysis/losses/losses.h"

#include "base/number.h"

/* A region is not named if one inside it explains this much of its loss. */
#define EXPLAINED_SHARE 0.8

/* Of the slowest ranks' time. Less is the scatter of any machine. */
#define SMALLEST_SHARE 0.05

/* Of the loss. With less hidden, the loss found in the totals says it all. */
#define HIDDEN_SHARE 0.25

static bool is_explained(const struct losses *losses, const struct step_imbalance *row)
{
    const struct groups *groups = losses->groups;
    FOR_EACH(inner, &groups->profile->step_imbalance) {
        if (inner->waiting != true &&
            (double)inner->lost_ns >= EXPLAINED_SHARE * (double)row->lost_ns &&
            groups->regions.items[groups->region_group_of[inner->region]].parent ==
                groups->region_group_of[row->region])
            return true;
    }
    return false;
}

void find_step_losses(struct losses *losses)
{
    const struct profile *profile = losses->groups->profile;
    FOR_EACH(row, &profile->step_imbalance) {
        int64_t ns = lost_by_all(row->lost_ns, row->ranks);
        if (row->waiting == true || !losses_admit(losses, ns) ||
            (double)row->hidden_ns < SMALLEST_SHARE * (double)row->max_ns ||
            (double)row->hidden_ns < HIDDEN_SHARE * (double)row->lost_ns ||
            is_explained(losses, row))
            continue;
        losses_add(losses, ns, STATE_SLEEP,
                   "to imbalance per step in %s, %s each: over %s steps, %s of %s ranks took turns "
                   "at being slowest, so totals show only %s",
                   loss_region_label(profile, row->region).text, format_duration(row->lost_ns).text,
                   format_count(row->steps).text, format_count(row->slowest_ranks).text,
                   format_count(row->ranks).text,
                   format_duration(row->lost_ns - row->hidden_ns).text);
    }
}
