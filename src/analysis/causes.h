/* Sampled time by cause, for each process, thread and region. */
#pragma once

#include "model/profile.h"

struct causes {
    int64_t ns[CAUSE_COUNT]; /* That of CAUSE_NONE has no cause, or one of a later release. */
    int64_t idle_ns;
    bool measured;
};

/* By the profile's indices. All are NULL if it has no wall samples. */
struct cause_tables {
    struct causes *of_process;
    struct causes *of_thread;
    struct causes *of_region; /* With its children's. */
};

/* Of one state, or with STATE_COUNT of all. False without memory; free it either way. */
bool cause_tables_build(struct cause_tables *tables, const struct profile *profile,
                        enum state state);
void cause_tables_free(struct cause_tables *tables);

void causes_add(struct causes *sum, const struct causes *addend);
