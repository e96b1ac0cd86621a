#include "analysis/locks/ranking.h"

#include "analysis/leaders.h"

#include <string.h>

/* Adds to one value's sum, and says whether it now leads. */
static bool leads(struct leaders *leaders, struct ranked_lock *lock, int64_t rank,
                  enum aspect aspect, uint64_t value, int64_t ns)
{
    int64_t sum_ns = leaders_add(leaders, rank * ASPECT_COUNT + aspect, value, ns);
    lock->led_ns[aspect] = known_or(sum_ns, lock->led_ns[aspect]);
    return known(sum_ns);
}

static int compare_totals(const void *left, const void *right)
{
    const struct ranked_lock *a = left;
    const struct ranked_lock *b = right;
    return a->total_ns != b->total_ns ? compare64(b->total_ns, a->total_ns)
                                      : strcmp(a->lock, b->lock);
}

bool lock_ranking_build(lock_ranking *ranking, const struct groups *groups, enum lock_class class)
{
    struct map ranks = {0};
    struct leaders leaders = {0};
    FOR_EACH(row, &groups->profile->locks) {
        enum lock_event event = lock_event_named(row->event);
        if (event == EVENT_COUNT || lock_event_types[event].class != class || !row->lock)
            continue;
        const char *apart = class == LOCK_IMBALANCE ? row->caller : row->space;
        int64_t rank = ARRAY_INTERN(
            ranking, &ranks, (uintptr_t)row->lock, (uintptr_t)apart,
            {row->space, row->lock, .count = UNKNOWN, .spin_ns = UNKNOWN, .region = UNKNOWN});
        leaders.out_of_memory |= !known(rank);
        if (!known(rank))
            break;
        struct ranked_lock *lock = &ranking->items[rank];
        int64_t ns = max64(row->total_ns, 0);
        lock->count = add_known(lock->count, row->count);
        lock->total_ns = add_known(lock->total_ns, ns);
        lock->spin_ns = add_known(lock->spin_ns, row->spin_ns);
        lock->sampled |= !known(row->count);
        lock->estimated |= lock_split_is_estimated(row);
        if (leads(&leaders, lock, rank, ASPECT_CALLER, (uintptr_t)row->caller, ns))
            lock->caller = row->caller;
        if (leads(&leaders, lock, rank, ASPECT_HOLDER, (uintptr_t)row->holder, ns))
            lock->holder = row->holder;
        int64_t group = known(row->region) ? groups->region_group_of[row->region] : UNKNOWN;
        if (leads(&leaders, lock, rank, ASPECT_REGION, group, ns))
            lock->region = row->region;
    }

    ARRAY_SORT(ranking, compare_totals);
    map_free(&ranks);
    leaders_free(&leaders);
    return !leaders.out_of_memory;
}
