#include "analysis/imbalance/imbalance.h"

#include "model/ops/order.h"
#include "model/ops/paths.h"

static int64_t spread_lost_ns(const struct spread *spread)
{
    return add_known(spread->max_ns, -(spread->wall_ns / spread->count));
}

struct imbalance *profile_add_imbalance(struct profile *profile, int64_t region, const char *over,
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
        };
    return row;
}

struct path_sum {
    struct spread ranks;
    struct spread rank; /* The one being summed, which may be several processes. */
    int64_t run;
    const struct rank_region *worst;
};

static void add_share(struct path_sum *sum, const struct rank_region *share)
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
    sum->run = share->run;
    sum->rank = spread_of_one(add_known(sum->rank.calls, share->threads.calls),
                              max64(sum->rank.max_ns, share->threads.max_ns), share->rank);
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rank_region *a = left;
    const struct rank_region *b = right;
    return a->run != b->run ? compare64(a->run, b->run) : compare64(a->rank, b->rank);
}

static bool has_several_ranks(const struct profile *profile)
{
    int64_t first = UNKNOWN;
    bool several = false;
    FOR_EACH(run, &profile->runs) {
        first = known_or(first, run->rank);
        several |= known_or(run->rank, first) != first;
    }
    FOR_EACH(process, &profile->processes) {
        first = known_or(first, process->rank);
        several |= known_or(process->rank, first) != first;
    }
    return several;
}

static void add_rows(struct profile *profile, const struct paths *paths, struct path_sum *sums,
                     const size_t *order)
{
    size_t over_ranks = has_several_ranks(profile) ? paths->tree.count : 0;
    for (size_t i = 0; i < over_ranks; i++) {
        struct path_sum *sum = &sums[order[i]];
        spread_add(&sum->ranks, &sum->rank);
        if (sum->ranks.count)
            profile_add_imbalance(profile, paths->first.items[order[i]], OVER_RANKS, &sum->ranks);
    }

    for (size_t i = 0; i < paths->tree.count; i++) {
        const struct rank_region *worst = sums[order[i]].worst;
        struct imbalance *row = worst ? profile_add_imbalance(profile, paths->first.items[order[i]],
                                                              OVER_THREADS, &worst->threads)
                                      : NULL;
        if (!row)
            continue;
        row->rank = worst->rank;
        row->in_step = worst->in_step == true;
    }
}

void profile_find_imbalance(struct profile *profile)
{
    profile->imbalance.count = 0;
    struct paths paths;
    bool built = paths_build(&paths, profile);
    struct path_sum *sums = built ? calloc(paths.tree.count + 1, sizeof(*sums)) : NULL;
    size_t *order = sums ? regions_in_tree_order(paths.tree.items, paths.tree.count, NULL) : NULL;
    if (order) {
        ARRAY_SORT(&paths.shares, compare_ranks);
        FOR_EACH(share, &profile->rank_regions)
            add_share(&sums[paths.of_region[share->region]], share);
        FOR_EACH(share, &paths.shares)
            add_share(&sums[paths.of_region[share->region]], share);
        add_rows(profile, &paths, sums, order);
        profile_find_step_imbalance(profile, &paths);
    }

    profile->out_of_memory |= !order;
    free(order);
    free(sums);
    paths_free(&paths);
}
