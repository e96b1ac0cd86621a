/*
 * The instrument for the Go programs among a session's processes. Those that print gctrace to the
 * shared stderr are heard through the relay (linux/go_start.h says which do). All others are
 * polled.
 */
#pragma once

#include "session/session.h"

/* Makes the command's stderr a pipe. The listener, which may be NULL, hears of each collection. */
struct instrument gc_go_instrument(const struct collection_listener *listener);

/* Adds what the log in an abandoned folder still holds. */
void gc_go_recover(const struct folder *folder, struct profile *profile, int64_t epoch_ns);
