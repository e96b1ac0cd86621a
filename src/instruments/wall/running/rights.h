/* Which ways of sampling a running thread the kernel allows to us and to what we start. */
#pragma once

enum perf_right {
    PERF_DENIED,
    PERF_USER_MODE,
    PERF_KERNEL_MODE
};

struct rights {
    enum perf_right perf;
    const char *timers_refusal; /* Why a CPU-time timer could harm a program here, or NULL. */
};

/* It opens no event, so it does not meet the stall of an idle system's first. */
struct rights find_rights(void);
