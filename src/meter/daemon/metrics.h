/* /metrics over HTTP, on a thread of its own. */
#pragma once

#include "meter/daemon/daemon.h"

struct MHD_Daemon;

/* `address` is HOST:PORT, :PORT or PORT. Requests wait for the daemon's lock. Sets its URL. */
int metrics_start(struct MHD_Daemon **http, const char *address, struct daemon *daemon,
                  struct error *error);

/* Call it without the daemon's lock. */
void metrics_stop(struct MHD_Daemon *http);
