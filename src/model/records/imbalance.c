#include "model/records/imbalance.h"

#include "model/schema.h"

#include <string.h>

const struct field imbalance_fields[] = {
    FIELD(imbalance, region, REFERENCE, FIELD_REQUIRED, LIST_regions),
    FIELD(imbalance, over, TEXT, FIELD_REQUIRED),
    FIELD(imbalance, rank, INTEGER),
    FIELD(imbalance, count, INTEGER),
    FIELD(imbalance, calls, INTEGER),
    FIELD(imbalance, min_ns, INTEGER),
    FIELD(imbalance, mean_ns, INTEGER),
    FIELD(imbalance, max_ns, INTEGER),
    FIELD(imbalance, min_at, INTEGER),
    FIELD(imbalance, max_at, INTEGER),
    FIELD(imbalance, lost_ns, INTEGER),
    FIELD(imbalance, in_step, BOOLEAN),
    FIELD(imbalance, absent, INTEGER, FIELD_OPTIONAL),
    {""},
};

const struct field step_imbalance_fields[] = {
    FIELD(step_imbalance, region, REFERENCE, FIELD_REQUIRED, LIST_regions),
    FIELD(step_imbalance, step, REFERENCE, FIELD_REQUIRED, LIST_regions),
    FIELD(step_imbalance, ranks, INTEGER),
    FIELD(step_imbalance, steps, INTEGER),
    FIELD(step_imbalance, mean_ns, INTEGER),
    FIELD(step_imbalance, max_ns, INTEGER),
    FIELD(step_imbalance, lost_ns, INTEGER),
    FIELD(step_imbalance, hidden_ns, INTEGER),
    FIELD(step_imbalance, slowest_ranks, INTEGER),
    FIELD(step_imbalance, worst_step, INTEGER),
    FIELD(step_imbalance, worst_rank, INTEGER),
    FIELD(step_imbalance, waiting, BOOLEAN),
    {""},
};

#define THREADS_AT(member) offsetof(struct rank_region, threads.member)

const struct field rank_region_fields[] = {
    FIELD(rank_region, region, REFERENCE, FIELD_REQUIRED, LIST_regions),
    FIELD(rank_region, run, REFERENCE, 0, LIST_runs),
    FIELD(rank_region, rank, INTEGER),
    FIELD(rank_region, in_step, BOOLEAN),
    {"threads", THREADS_AT(count), FIELD_INTEGER, FIELD_REQUIRED},
    {"calls", THREADS_AT(calls), FIELD_INTEGER, FIELD_REQUIRED},
    {"wall_ns", THREADS_AT(wall_ns), FIELD_INTEGER, FIELD_REQUIRED},
    {"min_ns", THREADS_AT(min_ns), FIELD_INTEGER, FIELD_REQUIRED},
    {"max_ns", THREADS_AT(max_ns), FIELD_INTEGER, FIELD_REQUIRED},
    {"min_tid", THREADS_AT(min_at), FIELD_INTEGER},
    {"max_tid", THREADS_AT(max_at), FIELD_INTEGER},
    {""},
};

void spread_add(struct spread *sum, const struct spread *other)
{
    if (other->count <= 0)
        return;
    if (!sum->count || other->min_ns < sum->min_ns ||
        (other->min_ns == sum->min_ns && other->min_at < sum->min_at)) {
        sum->min_ns = other->min_ns;
        sum->min_at = other->min_at;
    }
    if (!sum->count || other->max_ns > sum->max_ns ||
        (other->max_ns == sum->max_ns && other->max_at < sum->max_at)) {
        sum->max_ns = other->max_ns;
        sum->max_at = other->max_at;
    }
    sum->count = add_known(sum->count, other->count);
    sum->calls = add_known(sum->calls, other->calls);
    sum->wall_ns = add_known(sum->wall_ns, other->wall_ns);
}

bool imbalance_is_over_ranks(const struct imbalance *imbalance)
{
    return strcmp(imbalance->over, OVER_RANKS) == 0;
}
