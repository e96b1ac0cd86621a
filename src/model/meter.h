/* The background meter's table for each CPU. */
#pragma once

#include "base/macros.h"

struct meter_cpu {
    int64_t cpu;
    int64_t enabled;
    int64_t yielded;
    int64_t ticks;
};

struct meter_entry {
    int64_t meter;
    const char *name;
    const char *mode;
    int64_t value;
    int64_t elapsed_ns;
};
