/* A CPU profile through perf, with kernel frames, as an instrument. It fills `samples`. */
#pragma once

#include "instruments/sampling/stream.h"
#include "instruments/sampling/tally.h"
#include "session/instrument.h"

enum {
    SAMPLER_USUAL_HZ = 97, /* A prime, so that it does not keep step with the tick. */
    SAMPLER_HIGHEST_HZ = 10000,
    SAMPLER_RECORDS = 100000, /* By default. */
};

/* A figure of 0 means its default. */
struct sampler_options {
    bool whole_system; /* Or else the session's target. */
    int64_t rate_hz;
    int64_t depth; /* Of stacks: 0 for only the innermost frame, up to WALK_DEPTH_LIMIT. */
    int64_t records;
    bool each_cpu; /* Samples on different CPUs are kept apart. */
    bool user_only;
};

/* Set the first three, and zero the rest. */
struct sampling {
    bool wanted;
    bool optional; /* Where perf is denied, warn and go on. */
    struct sampler_options options;

    struct error refusal;
    struct stream stream;
    struct tally tally;
    struct walk *walk;
    struct map missed; /* The pids that could not be attached to. */
    int64_t next_drain_ns;
};

struct instrument sampling_instrument(struct sampling *sampling);
