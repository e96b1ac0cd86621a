/* The records of counters per region. */
#pragma once

#include "segment/layout.h"

#define EVENTS_VARIABLE "SOJOURN_EVENTS"

enum {
    REGION_EVENT_LIMIT = 32, /* For one region. */
    EVENTS_VARIABLE_BYTES = 8192
};

/* An event that regions of this process count. */
struct metric_record {
    struct record head;
    uint32_t problem; /* A text: why some thread could not count it. */
    uint8_t is_time;
    uint8_t lost_kernel_mode;
    char name[];
};

/* What one event counted in one region's finished calls. */
struct tally_record {
    struct record head;
    uint32_t region;
    uint32_t metric;
    int64_t raw;
    int64_t enabled_ns;
    int64_t running_ns;
    int64_t calls;
    int64_t missed_calls; /* Those at one of whose ends it could not be read. */
};
