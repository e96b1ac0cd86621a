/* Contention on one lock, from one place. */
#pragma once

#include "base/macros.h"

struct lock {
    int64_t process;
    const char *space;
    const char *event;
    const char *lock;
    const char *caller;
    const char *holder;
    const char *stack;
    int64_t region;
    int64_t count;
    int64_t total_ns;
    int64_t max_ns;
    const char *estimated;
};
