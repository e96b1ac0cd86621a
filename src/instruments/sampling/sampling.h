/* The CPU sampler as an instrument. It fills the profile's `samples`. */
#pragma once

#include "instruments/sampling/sampler.h"
#include "session/session.h"

/* Set `wanted`, and any options that are not to have their defaults. */
struct sampling {
    bool wanted;
    bool optional; /* Where perf is denied, warn and go on. */
    struct sampler_options options;

    struct sampler *sampler;
    struct error refusal;
};

struct instrument sampling_instrument(struct sampling *sampling);
