/* Which of several texts accounts for most of a merged row, for any number of rows at once. */
#pragma once

#include "base/map.h"

/* A zeroed one is empty. */
struct leaders {
    struct map sums;
    struct map best;
    bool out_of_memory;
};

/* Adds to a candidate's weight in one contest. Returns its sum if it now leads, else UNKNOWN. */
int64_t leaders_add(struct leaders *leaders, uint64_t contest, uint64_t candidate, int64_t weight);

void leaders_free(struct leaders *leaders);
