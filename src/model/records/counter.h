/* What an event counted, in a run or in a region. */
#pragma once

#include "base/macros.h"

/* The one `metric_unit` that perf lays out in a way of its own. */
#define METRIC_IPC "insn per cycle"

struct counter {
    const char *event;
    int64_t cpu;   /* For a place of several, its first. */
    int64_t value; /* In `unit`, and as if the event had been on the PMU all the time. */
    int64_t raw;
    const char *unit;
    int64_t enabled_ns;
    int64_t running_ns;
    int64_t interval_end_ns;
    const char *estimated;
    double amount;       /* `value` with its fraction, if the PMU's counts are not whole units. */
    int64_t user_only;   /* True if kernel mode had to be left out. */
    const char *problem; /* Why it could not be opened. */
    const char *place;   /* Where cores, threads or the like are kept apart: its name, */
    const char *place_kind; /* which of those it is, */
    int64_t cpu_count;      /* and on how many CPUs the event was opened there. */
    double metric;
    const char *metric_unit;
    double noise_percent; /* Over repeated runs: the standard error of the mean. */
    const char *range;    /* For a bar of a tenure histogram. */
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
