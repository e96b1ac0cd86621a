/*
 * Most of what `sojourn gc` costs is the watcher's polls of threads, which it needs only to find
 * processes. This instrument spaces them out, the more so while no process or thread is born.
 */
#pragma once

#include "session/session.h"

/* Zero it. */
struct gc_pacing {
    int file;
    int64_t last_pid;
    int64_t polled_ns;
};

/* List it first. */
struct instrument gc_pacing_instrument(struct gc_pacing *pacing);
