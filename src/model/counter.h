/* What an event counted, in a run or in a region. */
#pragma once

#include "base/macros.h"

struct counter {
    const char *event;
    int64_t cpu;
    int64_t value;
    int64_t raw;
    const char *unit;
    int64_t enabled_ns;
    int64_t running_ns;
    int64_t interval_end_ns;
    const char *estimated;
};

struct region_counter {
    int64_t region;
    const char *event;
    int64_t value;
    const char *unit;
    /* Known if the value is scaled, since the event was on the PMU only part of the time. */
    int64_t enabled_ns;
    int64_t running_ns;
};
