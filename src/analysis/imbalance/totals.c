#include "analysis/imbalance/imbalance.h"

#include "model/ops/order.h"
#include "model/ops/paths.h"

static int64_t spread_lost_ns(const struct spread *spread)
{
    return add_known(spread->max_ns, -(spread->wall_ns / spread->count));
}

static struct imbalance *add_row(struct profile *profile, int64_t region, const char *over,
                                 const struct spread *spread)
{
    struct imbalance *row = PROFILE_ADD(profile, imbalance);
    if (row)
        *row = (struct imbalance){
            .region = region,
            .over = profile_text(profile, over),
            .rank = UNKNOWN,
            .count = spread->count,
            .calls = spread->calls,
            .min_ns = spread->min_ns,
            .mean_ns = spread->wall_ns / spread->count,
            .max_ns = spread->max_ns,
            .min_at = spread->min_at,
            .max_at = spread->max_at,
            .lost_ns = spread_lost_ns(spread),
            .in_step = true,
            .absent = UNKNOWN,
        };
    return row;
}

void profile_add_rank_imbalance(struct profile *profile, int64_t region,
                                const struct spread *spread, int64_t ranks, int64_t absent_rank)
{
    struct spread all = *spread;
    spread_add(&all, &(struct spread){ranks - spread->count, .min_at = absent_rank,
                                      .max_at = absent_rank});
    struct imbalance *row = add_row(profile, region, OVER_RANKS, &all);
    if (row && ranks > spread->count) {
        row->count = spread->count;
        row->absent = ranks - spread->count;
    }
}

/* The ranks, in the order of their shares. Each recording of one counts. */
typedef ARRAY(struct rank_region) members;

struct path_sum {
    size_t first_absent; /* Of the members. */
    struct spread ranks;
    struct spread rank; /* The one being summed, which may be several processes. */
    int64_t run;
    const struct rank_region *worst;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct rank_region *a = left;
    const struct rank_region *b = right;
    return a->run != b->run ? compare64(a->run, b->run) : compare64(a->rank, b->rank);
}

static void add_share(struct path_sum *sum, const struct rank_region *share, const members *job)
{
    if (share->threads.count > 1 &&
        (!sum->worst || spread_lost_ns(&share->threads) > spread_lost_ns(&sum->worst->threads)))
        sum->worst = share;
    if (!known(share->rank))
        return;

    if (sum->run != share->run || sum->rank.min_at != share->rank) {
        spread_add(&sum->ranks, &sum->rank);
        sum->rank = (struct spread){0};
    }
    if (sum->first_absent < job->count && compare_ranks(share, &job->items[sum->first_absent]) == 0)
        sum->first_absent++;
    sum->run = share->run;
    sum->rank = spread_of_one(add_known(sum->rank.calls, share->threads.calls),
                              max64(sum->rank.max_ns, share->threads.max_ns), share->rank);
}

static void add_member(struct profile *profile, members *job, int64_t run, int64_t rank)
{
    if (known(rank))
        profile->out_of_memory |= !ARRAY_APPEND(job, {.run = run, .rank = rank});
}

/* None, unless there are several ranks. Only folded ones are without a process of their own. */
static void find_members(struct profile *profile, members *job)
{
    for (size_t i = 0; profile->rank_regions.count && i < profile->runs.count; i++)
        add_member(profile, job, (int64_t)i, profile->runs.items[i].rank);
    FOR_EACH(process, &profile->processes)
        add_member(profile, job, process->run, process->rank);
    ARRAY_SORT(job, compare_ranks);

    size_t count = 0;
    bool several = false;
    FOR_EACH(member, job) {
        several |= member->rank != job->items[0].rank;
        if (!count || compare_ranks(member, &job->items[count - 1]) != 0)
            job->items[count++] = *member;
    }
    job->count = several ? count : 0;
}

static void add_rows(struct profile *profile, const struct paths *paths, struct path_sum *sums,
                     const size_t *order, const members *job)
{
    for (size_t i = 0; job->count && i < paths->tree.count; i++) {
        struct path_sum *sum = &sums[order[i]];
        spread_add(&sum->ranks, &sum->rank);
        int64_t absent =
            sum->first_absent < job->count ? job->items[sum->first_absent].rank : UNKNOWN;
        if (sum->ranks.count)
            profile_add_rank_imbalance(profile, paths->first.items[order[i]], &sum->ranks,
                                       (int64_t)job->count, absent);
    }

    for (size_t i = 0; i < paths->tree.count; i++) {
        const struct rank_region *worst = sums[order[i]].worst;
        struct imbalance *row =
            worst ? add_row(profile, paths->first.items[order[i]], OVER_THREADS, &worst->threads)
                  : NULL;
        if (!row)
            continue;
        row->rank = worst->rank;
        row->in_step = worst->in_step == true;
    }
}

void profile_find_imbalance(struct profile *profile)
{
    profile->imbalance.count = profile->step_imbalance.count = 0;
    if (profile->threads.count < 2 && profile->processes.count < 2 && !profile->rank_regions.count)
        return;

    struct paths paths;
    bool built = paths_build(&paths, profile);
    struct path_sum *sums = built ? calloc(paths.tree.count + 1, sizeof(*sums)) : NULL;
    size_t *order = sums ? regions_in_tree_order(paths.tree.items, paths.tree.count, NULL) : NULL;
    members job = {0};
    find_members(profile, &job);

    if (order) {
        ARRAY_SORT(&paths.shares, compare_ranks);
        FOR_EACH(share, &profile->rank_regions)
            add_share(&sums[paths.of_region[share->region]], share, &job);
        FOR_EACH(share, &paths.shares)
            add_share(&sums[paths.of_region[share->region]], share, &job);
        add_rows(profile, &paths, sums, order, &job);
        if (job.count)
            profile_find_step_imbalance(profile, &paths);
    }

    profile->out_of_memory |= !order;
    ARRAY_FREE(&job);
    free(order);
    free(sums);
    paths_free(&paths);
}
