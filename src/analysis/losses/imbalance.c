/* Time that ranks, or the threads of a team, lose waiting for the slowest of them. */
#include "analysis/losses/losses.h"

#include "base/number.h"

#include <math.h>
#include <stdio.h>

/* A region is not named if one inside it explains this much of its loss. */
#define EXPLAINED_SHARE 0.8

/* Less than this share of the slowest one's time is no more than the scatter between CPUs. */
#define SMALLEST_SHARE 0.05

/* Work and the wait for it are spread as widely, to within this share. */
#define MIRROR_SHARE 0.2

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

static void add_loss_of_threads(struct losses *losses, const struct imbalance *row)
{
    char slowest[2 * sizeof(struct figure)] = "the slowest";
    if (known(row->rank))
        snprintf(slowest, sizeof(slowest), "the slowest of rank %s",
                 format_integer(row->rank).text);
    losses_add(losses, row->lost_ns, STATE_SLEEP,
               "to imbalance over %s threads in %s: %s took %s, the mean %s",
               format_count(row->count).text,
               loss_region_label(losses->groups->profile, row->region).text, slowest,
               format_duration(row->max_ns).text, format_duration(row->mean_ns).text);
}

static void add_loss_of_ranks(struct losses *losses, const struct imbalance *row, int64_t ns)
{
    const struct profile *profile = losses->groups->profile;
    if (only_waits(losses->groups, row))
        return;
    const struct imbalance *mirrored = find_mirrored(profile, row);
    losses_add(losses, ns, STATE_SLEEP,
               "to imbalance over %s ranks in %s, %s each: rank %s took %s, the mean %s%s%s%s",
               format_count(row->count).text, loss_region_label(profile, row->region).text,
               format_duration(row->lost_ns).text, format_integer(row->max_at).text,
               format_duration(row->max_ns).text, format_duration(row->mean_ns).text,
               mirrored ? "; it mirrors " : "",
               mirrored ? loss_region_label(profile, mirrored->region).text : "",
               mirrored ? ", so one of them may only be waiting" : "");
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
        if (over_ranks)
            add_loss_of_ranks(losses, row, ns);
        else
            add_loss_of_threads(losses, row);
    }
}
