/* Runs a program in a session, with any instruments, then saves and reports. */
#pragma once

#include "session/output.h"
#include "session/session.h"

struct measurement;

/* Every hook is optional, and gets `context`. They are listed in the order of their calls. */
struct instrument {
    void *context;
    /* Before the fork: set variables, preload agents, watch descriptors. */
    int (*prepare)(void *context, struct measurement *measurement, struct error *error);
    /* The child exists but has not run, and the output is open. */
    int (*attach)(void *context, struct measurement *measurement, struct error *error);
    /* Whenever we wake while it runs, and at least every `period_ns` if that is set. */
    void (*poll)(void *context, struct measurement *measurement);
    int64_t period_ns;
    /* It has ended, and the session's data is in the profile. */
    void (*collect)(void *context, struct measurement *measurement);
    /* Always, even if `prepare` was not reached. */
    void (*release)(void *context);
};

struct measurement {
    struct output *output;
    FILE *usual_stream;
    render_function *text;    /* Stands in for the usual text report, if set. */
    const char *default_save; /* Where to save without --save, keeping the old file; or NULL. */
    const struct instrument *instruments;
    size_t instrument_count;

    struct launch launch;
    struct session session;
    struct profile profile;
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_INSTRUMENT(each, measurement)                       \
    for (const struct instrument *each = (measurement)->instruments; \
         each && each < (measurement)->instruments + (measurement)->instrument_count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Set the first fields and `launch.argv`. Returns the status to exit with. */
int measure(struct measurement *measurement);

/* The monotonic instant from which the profile's instants count. Valid after `attach`. */
static inline int64_t measurement_epoch_ns(const struct measurement *measurement)
{
    return measurement->session.run->started.at_ns;
}
