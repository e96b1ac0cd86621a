/* CPU time spent in the kernel so far, as the kernel counts it: in ticks. Or UNKNOWN. */
#pragma once

#include "base/macros.h"

/* With interrupts. */
int64_t system_time_of_machine(void);

/* With the children that it has waited for. */
int64_t system_time_of_process(int64_t pid);
