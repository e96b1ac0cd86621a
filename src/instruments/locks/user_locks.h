/* The instrument for locks in user space. Its records reach the profile with the segments. */
#pragma once

#include "session/session.h"

/* Zeroes give what `sojourn run` measures. */
struct user_lock_options {
    bool off;
    uint32_t events; /* A bit for each enum lock_event. */
    bool histograms;
    bool trace;
    int64_t stack_depth;
    int64_t min_ns;
    int64_t record_limit;
};

struct instrument user_locks_instrument(struct user_lock_options *options);
