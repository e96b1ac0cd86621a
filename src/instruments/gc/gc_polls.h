/*
 * Most of what `sojourn gc` costs is the watcher's looks at threads, which it needs only to find
 * processes. This instrument spaces them out, the more so while no process or thread is born.
 */
#pragma once

#include "session/session.h"

/* Zero it. */
struct gc_looks {
    int64_t last_pid;
    int64_t looked_ns;
};

/* List it first. */
struct instrument gc_looks_instrument(struct gc_looks *looks);
