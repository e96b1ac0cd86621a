#include "analysis/locks/ranking.h"

#include "analysis/locks/leaders.h"

#include <string.h>

struct tallies {
    struct map ranks;
    struct leaders leaders;
    bool out_of_memory;
};

/* Adds to one value's sum, and says whether it now leads. */
static bool leads(lock_ranking *ranking, struct tallies *tallies, int64_t rank, enum aspect aspect,
                  uint64_t value, int64_t ns)
{
    int64_t sum_ns = leaders_add(&tallies->leaders, rank * ASPECT_COUNT + aspect, value, ns);
    if (known(sum_ns))
        ranking->items[rank].led_ns[aspect] = sum_ns;
    return known(sum_ns);
}

static int64_t rank_of(lock_ranking *ranking, struct tallies *tallies, const struct lock *row,
                       enum lock_class class)
{
    const char *apart = class == LOCK_IMBALANCE ? row->caller : row->space;
    int64_t *rank = map_at(&tallies->ranks, (uintptr_t)row->lock, (uintptr_t)apart);
    struct ranked_lock *added = rank && !known(*rank) ? ARRAY_PUSH(ranking) : NULL;
    if (added) {
        *added = (struct ranked_lock){row->space, row->lock, 0, 0, UNKNOWN, .region = UNKNOWN};
        *rank = (int64_t)ranking->count - 1;
    }
    tallies->out_of_memory |= !rank || !known(*rank);
    return rank ? *rank : UNKNOWN;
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
    struct tallies tallies = {0};
    FOR_EACH(row, &groups->profile->locks) {
        enum lock_event event = lock_event_named(row->event);
        if (event == EVENT_COUNT || lock_event_types[event].class != class || !row->lock)
            continue;
        int64_t rank = rank_of(ranking, &tallies, row, class);
        if (!known(rank))
            break;
        struct ranked_lock *lock = &ranking->items[rank];
        int64_t ns = max64(row->total_ns, 0);
        lock->count = add_known(lock->count, row->count);
        lock->total_ns = add_known(lock->total_ns, ns);
        lock->spin_ns = add_known(lock->spin_ns, row->spin_ns);
        lock->estimated |= lock_split_is_estimated(row);
        if (leads(ranking, &tallies, rank, ASPECT_CALLER, (uintptr_t)row->caller, ns))
            lock->caller = row->caller;
        if (leads(ranking, &tallies, rank, ASPECT_HOLDER, (uintptr_t)row->holder, ns))
            lock->holder = row->holder;
        int64_t group = known(row->region) ? groups->region_group_of[row->region] : UNKNOWN;
        if (leads(ranking, &tallies, rank, ASPECT_REGION, group, ns))
            lock->region = row->region;
    }
    ARRAY_SORT(ranking, compare_totals);
    map_free(&tallies.ranks);
    leaders_free(&tallies.leaders);
    return !tallies.out_of_memory && !tallies.leaders.out_of_memory;
}
