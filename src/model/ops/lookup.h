/* Finds the process that an event from the kernel belongs to. One pid can be several in turn. */
#pragma once

#include "base/map.h"
#include "model/profile.h"

struct process_finder {
    struct profile *profile;
    int64_t epoch_ns; /* The monotonic instant from which the profile's instants count. */
    struct map latest;
    int64_t *earlier; /* For each process, the one that had its pid before. */
};

/* Knows the processes that the profile has now. Without memory it marks the profile. */
void process_finder_init(struct process_finder *finder, struct profile *profile, int64_t epoch_ns);
void process_finder_free(struct process_finder *finder);

/* The process that had `pid` at a monotonic instant, or UNKNOWN. */
int64_t process_finder_at(const struct process_finder *finder, int64_t pid, int64_t at_ns);
