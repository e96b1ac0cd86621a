/* Opening perf events, and who may. Safe inside a measured program, but changes errno. */
#pragma once

#include "base/macros.h"

#include <linux/perf_event.h>

/* The one call of perf_event_open: a close-on-exec descriptor, or a negative errno. */
int perf_open(const struct perf_event_attr *attributes, int tid, int cpu, int leader);

/* kernel.perf_event_paranoid, or UNKNOWN. */
int64_t perf_paranoid(void);

/* The capability that lifts it. Debian's and Ubuntu's levels above 2 take CAP_SYS_ADMIN. */
const char *perf_capability(void);
