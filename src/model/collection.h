/* One garbage collection. */
#pragma once

#include "base/macros.h"

struct collection {
    int64_t process;
    const char *runtime;
    const char *cause;
    const char *runtime_cause;
    const char *algorithm;
    int64_t start_ns;
    int64_t pauses;
    int64_t pause_ns;
    int64_t stall_ns;
    int64_t cpu_ns;
    int64_t used_before_bytes;
    int64_t used_bytes;
    int64_t free_bytes;
    int64_t stack_bytes;
    int64_t total_bytes;
    int64_t region;
    const char *estimated;
};
