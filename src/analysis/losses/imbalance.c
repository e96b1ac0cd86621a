/*
 * Time that ranks, or the threads of a team, lose waiting for the slowest of them.
 *
 * One imbalance shows in many rows: in a region and those above it, in totals and per step, and
 * mirrored in the region where the others wait. Rows are first picked so that none lies inside
 * another, and then each wait is joined to its causes.
 */
#include "analysis/losses/losses.h"

#include <assert.h>

/* A region is not named if others explain this much of its unevenness. */
#define EXPLAINED_SHARE 0.8

/* Less than this share of the slowest one's time is no more than the scatter between CPUs. */
#define SMALLEST_SHARE 0.05

/* Of a loss per step. With less hidden from the totals, they say it all. */
#define HIDDEN_SHARE 0.25

/* A wait is sought this many picks from its cause, which keeps the search linear. */
enum {
    FARTHEST_WAIT = 64
};

struct pick {
    struct loss loss; /* Its `ns` is 0 if it is not to be listed. */
    bool waits;       /* It is known to be an effect. */
    int64_t range_ns; /* From the fastest to the slowest, less what waits have mirrored. */
};

typedef ARRAY(struct pick) picks;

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

static struct pick weigh(const struct losses *losses, const struct imbalance *row,
                         const struct step_imbalance *steps)
{
    bool over_ranks = imbalance_is_over_ranks(row);
    int64_t ranks = over_ranks ? add_known(row->count, row->absent) : 1;
    struct pick pick = {{LOSS_IMBALANCE, STATE_SLEEP, .imbalance = row},
                        .range_ns = add_known(row->max_ns, -max64(row->min_ns, 0))};
    if ((double)row->lost_ns >= SMALLEST_SHARE * (double)row->max_ns)
        pick.loss.ns = lost_by_all(row->lost_ns, ranks);
    if (!over_ranks)
        return pick;

    if (steps && (double)steps->hidden_ns >= SMALLEST_SHARE * (double)steps->max_ns &&
        (double)steps->hidden_ns >= HIDDEN_SHARE * (double)steps->lost_ns &&
        lost_by_all(steps->lost_ns, steps->ranks) > pick.loss.ns)
        pick.loss =
            (struct loss){LOSS_STEPS, STATE_SLEEP, lost_by_all(steps->lost_ns, steps->ranks),
                          .imbalance = row, .steps = steps};

    const struct breakdown *time =
        &losses->groups->regions.items[losses->groups->region_group_of[row->region]].time;
    int64_t unhindered_ns = add_known(max64(time->wall_ns, 0), -breakdown_part(time, STATE_READY));
    pick.waits = (steps && steps->waiting == true) ||
                 losses_sampled(losses, row->region)->parallel_ns > max64(unhindered_ns, 0) / 2;
    return pick;
}

/* Rows come children first, so the picks inside this one are the last. It may take their place. */
static void consider(const struct losses *losses, picks *picked, struct pick pick)
{
    /* Where all ranks but one wait, the slowest is hardly above the mean. */
    const struct imbalance *row = pick.loss.imbalance;
    if (row->in_step != true ||
        !losses_admit(losses, max64(pick.loss.ns, lost_by_all(pick.range_ns, row->count))))
        return;
    if (barrier_tells_of(losses, row))
        return;
    if (pick.waits || !losses_admit(losses, pick.loss.ns))
        pick.loss.ns = 0;

    size_t outside = picked->count;
    double inside_ns = 0;
    for (; outside; outside--) {
        const struct loss *last = &picked->items[outside - 1].loss;
        if (last->imbalance->over != row->over ||
            !loss_lies_inside(losses->groups->profile, last->imbalance->region, row->region))
            break;
        inside_ns += (double)last->ns;
    }
    if (outside < picked->count && inside_ns >= EXPLAINED_SHARE * (double)pick.loss.ns)
        return;

    picked->count = outside;
    ARRAY_APPEND(picked, pick);
}

/* Unless more is known, work is taken to come before the wait for it. Earlier rows are later picks.
 */
static bool may_cause(const struct pick *cause, const struct pick *wait)
{
    const struct imbalance *work = cause->loss.imbalance;
    if (cause == wait || !cause->loss.ns || !imbalance_is_over_ranks(work))
        return false;
    return wait->waits ||
           (work->max_at == wait->loss.imbalance->min_at &&
            (cause > wait || (known(work->absent) && !known(wait->loss.imbalance->absent))));
}

static void join_to_causes(picks *picked, int64_t index)
{
    struct pick *wait = &picked->items[index];
    struct pick *first = picked->items + max64(index - FARTHEST_WAIT, 0);
    struct pick *end = picked->items + min64(index + FARTHEST_WAIT, (int64_t)picked->count);
    double mirrored_ns = 0;
    for (struct pick *cause = first; cause < end; cause++)
        mirrored_ns += may_cause(cause, wait) ? (double)cause->range_ns : 0;
    if (!wait->waits &&
        (mirrored_ns <= 0 || mirrored_ns < EXPLAINED_SHARE * (double)wait->range_ns))
        return;

    wait->loss.ns = 0;
    for (struct pick *cause = first; cause < end; cause++) {
        if (!may_cause(cause, wait) || (!wait->waits && cause->range_ns <= 0))
            continue;
        /* Of several waits, the first after the work is named. */
        if (!cause->loss.mirror || (cause > wait && cause->loss.mirror < cause->loss.imbalance)) {
            cause->loss.mirror = wait->loss.imbalance;
            cause->loss.mirror_waits = wait->waits || (known(cause->loss.imbalance->absent) &&
                                                       !known(wait->loss.imbalance->absent));
        }
        int64_t taken_ns = clamp64(wait->range_ns, 0, max64(cause->range_ns, 0));
        cause->range_ns -= taken_ns;
        wait->range_ns -= taken_ns;
    }
}

void find_imbalance_losses(struct losses *losses)
{
    const struct groups *groups = losses->groups;
    const struct profile *profile = groups->profile;
    const struct step_imbalance **steps = calloc(groups->regions.count + 1, sizeof(*steps));
    if (!steps)
        return;
    FOR_EACH(row, &profile->step_imbalance)
        steps[groups->region_group_of[row->region]] = row;

    picks picked = {0};
    for (size_t i = profile->imbalance.count; i-- > 0;) {
        const struct imbalance *row = &profile->imbalance.items[i];
        consider(losses, &picked, weigh(losses, row, steps[groups->region_group_of[row->region]]));
    }
    for (size_t i = picked.count; i-- > 0;) {
        if (imbalance_is_over_ranks(picked.items[i].loss.imbalance))
            join_to_causes(&picked, (int64_t)i);
    }

    for (size_t i = picked.count; i-- > 0;) {
        assert(!picked.items[i].waits || !picked.items[i].loss.ns);
        losses_add(losses, picked.items[i].loss);
    }
    ARRAY_FREE(&picked);
    free((void *)steps);
}
