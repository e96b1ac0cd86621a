/* Talking to the daemon. Each fails with -ENOENT if none is running, and waits only so long. */
#pragma once

#include "model/profile.h"

enum {
    METER_PATIENCE_MS = 20000 /* For a command that has nothing else to do. */
};

/* Sends one request of meter/wire.h, without its newline. The reply is the caller's to free. */
int meter_ask(const char *request, int timeout_ms, char **reply, struct error *error);

/*
 * Fills an empty profile with the current totals: `meter` has every CPU, and `meter_entries` the
 * table of each that has been on.
 */
int meter_fetch(struct profile *profile, int timeout_ms, struct error *error);
