#include "analysis/leaders.h"

int64_t leaders_add(struct leaders *leaders, uint64_t contest, uint64_t candidate, int64_t weight)
{
    int64_t *sum = map_at(&leaders->sums, contest, candidate);
    int64_t *best = map_at(&leaders->best, contest, 0);
    leaders->out_of_memory |= !sum || !best;
    if (!sum || !best)
        return UNKNOWN;
    *sum = add_known(*sum, max64(weight, 0));
    if (*sum <= *best)
        return UNKNOWN;
    return *best = *sum;
}

void leaders_free(struct leaders *leaders)
{
    map_free(&leaders->sums);
    map_free(&leaders->best);
}
