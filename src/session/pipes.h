/*
 * A session blocks the signals that would end it, to pass them on. These let such a signal end a
 * wait for a reader that never comes, or never reads. The signal stays pending.
 */
#pragma once

#include "base/macros.h"

/* Opens a device or a FIFO for writing, as `open` does. Like a shell, it waits for a reader. */
int pipe_open(const char *path, bool fifo);

/* Between these, a signal that finds `descriptor` stalled makes all writes to it fail. */
void pipe_watch_begin(int descriptor);

/* Whether that has happened. */
bool pipe_watch_end(void);
