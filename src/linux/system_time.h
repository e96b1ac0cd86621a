/* CPU time spent in the kernel so far, as the kernel counts it: in ticks. Or UNKNOWN. */
#pragma once

#include "base/macros.h"

/* With interrupts. */
int64_t system_time_of_machine(void);

/* What a hypervisor has taken from all CPUs, and the time for which they had work, with that. */
struct stolen_time {
    int64_t stolen_ns;
    int64_t wanted_ns;
};

struct stolen_time system_time_stolen(void);

/* With the children that it has waited for. */
int64_t system_time_of_process(int64_t pid);
