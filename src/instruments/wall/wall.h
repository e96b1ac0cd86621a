/* Wall-clock sampling: every thread's stacks, on the CPU and off it, and what it waited for. */
#pragma once

#include "session/assemble.h"
#include "session/instrument.h"

enum {
    WALL_USUAL_HZ = 1000,
    WALL_HIGHEST_HZ = 10000
};

/* Set the options, and zero the rest. */
struct wall {
    bool off;
    bool waits_only; /* No stacks of running threads, so no timers and no perf. */
    int64_t rate_hz; /* 0 for as many polls as the budget allows, up to the usual rate. */

    struct wall_sampler *sampler;
    int64_t next_ns;
    int64_t cpu_ns;     /* Ours, at the last poll. */
    int64_t cost_ns;    /* Of a poll, on average of late. */
    int64_t balance_ns; /* CPU time that the budget has allowed, less what was used. */
    int64_t reserve_ns;
    int retries;
    unsigned short random[3];
};

/* Rows for the option table of a command whose settings have a `struct wall wall`. */
#define WALL_OPTIONS(settings)                                                                 \
    {"no-sample", 0,                                                                           \
     NULL,        "Take no wall-clock stacks, and so find no causes or bottlenecks.",          \
     OPTION_FLAG, offsetof(struct settings, wall.off)},                                        \
    {                                                                                          \
        "sample-rate", 0, "HZ",                                                                \
            "Poll each thread HZ times a second. By default, as often as 2% of a CPU allows, " \
            "up to 1,000.",                                                                    \
            OPTION_INTEGER, offsetof(struct settings, wall.rate_hz), 1, WALL_HIGHEST_HZ        \
    }

struct instrument wall_instrument(struct wall *wall);

journal_reader read_wall_samples;
