/* Moves bottlenecks' time from the regions where ranks wait to the regions that they wait for. */
#include "analysis/losses/losses.h"

/* Whether a line is in a region of the same path as `region`, or in one inside that. */
static bool lies_in(const struct groups *groups, const struct bottleneck *line, int64_t region)
{
    for (int64_t at = line->region; known(at); at = groups->profile->regions.items[at].parent) {
        if (groups->region_group_of[at] == groups->region_group_of[region])
            return true;
    }
    return false;
}

/* Multiplies the lines in a region by `factor`, and gives their sum from before. */
static double scale_lines(struct profile *profile, const struct groups *groups, int64_t region,
                          double factor)
{
    double sum_ns = 0;
    FOR_EACH(line, &profile->bottlenecks) {
        if (!lies_in(groups, line, region) || line->ns <= 0)
            continue;
        sum_ns += (double)line->ns;
        line->ns = to_int64((double)line->ns * factor);
    }
    return sum_ns;
}

/* The work comes to what it took its slowest rank, so doing this twice changes nothing. */
static void move_wait(struct profile *profile, const struct groups *groups, const struct loss *loss)
{
    double slowest_ns = (double)(loss->steps ? loss->steps->max_ns : loss->imbalance->max_ns);
    double work_ns = scale_lines(profile, groups, loss->imbalance->region, 1);
    double wait_ns = scale_lines(profile, groups, loss->mirror->region, 1);
    double moved_ns = slowest_ns - work_ns < wait_ns ? slowest_ns - work_ns : wait_ns;
    if (work_ns <= 0 || moved_ns <= 0)
        return;

    scale_lines(profile, groups, loss->imbalance->region, 1 + moved_ns / work_ns);
    scale_lines(profile, groups, loss->mirror->region, 1 - moved_ns / wait_ns);
}

void profile_blame_slowest_ranks(struct profile *profile)
{
    if (profile->runs.count < 2 || !profile->bottlenecks.count || !profile->imbalance.count)
        return;
    struct groups groups;
    struct losses losses = {&groups, .only_imbalance = true};
    profile->out_of_memory |= !groups_build(&groups, profile, false) || !losses_find(&losses);

    FOR_EACH(loss, &losses) {
        if (loss->mirror_waits)
            move_wait(profile, &groups, loss);
    }
    groups_free(&groups);

    ARRAY_SORT(&profile->bottlenecks, bottleneck_compare);
    ARRAY_KEEP(line, &profile->bottlenecks, line->ns);
}
