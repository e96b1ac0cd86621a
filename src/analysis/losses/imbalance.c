/* Time that ranks, or the threads of a team, lose waiting for the slowest of them. */
#include "analysis/losses/losses.h"

#include <math.h>

/* A region is not named if one inside it explains this much of its loss. */
#define EXPLAINED_SHARE 0.8

/* Less than this share of the slowest one's time is no more than the scatter between CPUs. */
#define SMALLEST_SHARE 0.05

/* Work and the wait for it are spread as widely, to within this share. */
#define MIRROR_SHARE 0.2

/* Of a loss per step. With less hidden from the totals, they say it all. */
#define HIDDEN_SHARE 0.25

/* Other losses are sums over the ranks, so this is what an imbalance is ranked by. */
static int64_t lost_by_all(int64_t lost_ns, int64_t ranks)
{
    int64_t ns;
    if (lost_ns <= 0 || ranks <= 0)
        return 0;
    return __builtin_mul_overflow(lost_ns, ranks, &ns) ? INT64_MAX : ns;
}

bool loss_lies_inside(const struct profile *profile, int64_t inner, int64_t outer)
{
    const char *inner_names[REGION_DEPTH_LIMIT];
    const char *outer_names[REGION_DEPTH_LIMIT];
    size_t depth = profile_region_path(profile, outer, outer_names);
    bool inside = profile_region_path(profile, inner, inner_names) > depth;
    for (size_t i = 0; inside && i < depth; i++)
        inside = inner_names[i] == outer_names[i];
    return inside;
}

static bool is_explained(const struct profile *profile, const struct imbalance *row)
{
    const struct imbalance *end = profile->imbalance.items + profile->imbalance.count;
    for (const struct imbalance *next = row + 1;
         next < end && next->over == row->over &&
         loss_lies_inside(profile, next->region, row->region);
         next++) {
        if ((double)next->lost_ns >= EXPLAINED_SHARE * (double)row->lost_ns)
            return true;
    }
    return false;
}

/* The timeline shows that ranks come to it apart and leave together. */
static bool only_waits(const struct groups *groups, const struct imbalance *row)
{
    FOR_EACH(steps, &groups->profile->step_imbalance) {
        if (groups->region_group_of[steps->region] == groups->region_group_of[row->region])
            return steps->waiting == true;
    }
    return false;
}

/* The nearest earlier row whose slowest rank is this one's fastest, by as much. Or NULL. */
static const struct imbalance *find_mirrored(const struct profile *profile,
                                             const struct imbalance *row)
{
    double range_ns = (double)row->max_ns - (double)row->min_ns;
    for (size_t i = row - profile->imbalance.items; i-- > 0;) {
        const struct imbalance *other = &profile->imbalance.items[i];
        double other_ns = (double)other->max_ns - (double)other->min_ns;
        if (other->over == row->over && other->max_at == row->min_at &&
            fabs(other_ns - range_ns) <= MIRROR_SHARE * range_ns)
            return other;
    }
    return NULL;
}

static bool steps_are_explained(const struct losses *losses, const struct step_imbalance *row)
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

static void find_step_losses(struct losses *losses)
{
    const struct profile *profile = losses->groups->profile;
    FOR_EACH(row, &profile->step_imbalance) {
        int64_t ns = lost_by_all(row->lost_ns, row->ranks);
        if (row->waiting == true || !losses_admit(losses, ns) ||
            (double)row->hidden_ns < SMALLEST_SHARE * (double)row->max_ns ||
            (double)row->hidden_ns < HIDDEN_SHARE * (double)row->lost_ns ||
            steps_are_explained(losses, row))
            continue;
        losses_add(losses, (struct loss){LOSS_STEPS, STATE_SLEEP, ns, .steps = row});
    }
}

void find_imbalance_losses(struct losses *losses)
{
    const struct profile *profile = losses->groups->profile;
    FOR_EACH(row, &profile->imbalance) {
        bool over_ranks = imbalance_is_over_ranks(row);
        int64_t ns = over_ranks ? lost_by_all(row->lost_ns, row->count) : row->lost_ns;
        if (row->in_step != true || !losses_admit(losses, ns) ||
            (double)row->lost_ns < SMALLEST_SHARE * (double)row->max_ns ||
            is_explained(profile, row) || barrier_tells_of(losses, row))
            continue;
        if (!over_ranks || !only_waits(losses->groups, row))
            losses_add(losses,
                       (struct loss){LOSS_IMBALANCE, STATE_SLEEP, ns, .imbalance = row,
                                     .mirror = over_ranks ? find_mirrored(profile, row) : NULL});
    }
    find_step_losses(losses);
}
