/* Who may use perf events. */
#pragma once

#include "base/macros.h"

/* kernel.perf_event_paranoid, or UNKNOWN. */
int64_t perf_paranoid(void);

/* The capability that lifts it. Debian's and Ubuntu's levels above 2 take CAP_SYS_ADMIN. */
const char *perf_capability(void);
