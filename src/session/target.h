/* The process that a session measures, with its descendants. */
#pragma once

#include "base/error.h"

/* To attach, set `pid`. */
struct target {
    int64_t pid;         /* From `attach` on it is also set for a launched command. 0 for none. */
    int64_t duration_ns; /* Without a command: after how long to stop, or 0. */

    bool attached; /* It was running already. */
    int64_t born_tick;
};

/* Checks that `pid` is a process that can be measured. */
int target_attach(struct target *target, struct error *error);

/* Whether the process that we attached to has ended. */
bool target_has_ended(const struct target *target);
