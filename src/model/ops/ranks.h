/* Whether merged recordings make up one whole job. */
#pragma once

#include "model/profile.h"

enum {
    LISTED_RANGES = 8
};

struct rank_list {
    int64_t count;
    size_t range_count; /* Only the first LISTED_RANGES are kept. */
    struct rank_range {
        int64_t first;
        int64_t last;
    } ranges[LISTED_RANGES];
};

/* The job is that of the lowest rank. */
struct rank_faults {
    int64_t lowest_rank;
    int64_t size;
    int64_t unranked;           /* Recordings of no job. */
    struct rank_list strangers; /* Of another job. */
    struct rank_list missing;
    struct rank_list repeated;
};

struct rank_faults profile_check_ranks(struct profile *profile);
