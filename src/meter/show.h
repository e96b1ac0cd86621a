/* `sojourn meter show`: the daemon's totals, or a window of its history. */
#pragma once

#include "session/output.h"

/* As typed; NULL if not given. */
struct meter_query {
    const char *since;
    const char *until;
    const char *step;
    const char *cpus;
};

int meter_show(const struct meter_query *query, struct output *output, struct error *error);
