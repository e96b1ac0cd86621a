/* /proc/stat: what the CPUs have spent their time on, in the ticks of task_tick_ns. */
#pragma once

#include "base/macros.h"

#define CPU_TIMES_PATH "/proc/stat"

enum cpu_mode {
    CPU_USER, /* With nice. */
    CPU_KERNEL,
    CPU_IDLE,
    CPU_IOWAIT,
    CPU_INTERRUPT,
    CPU_SOFTIRQ,
    CPU_STEAL,
    CPU_MODE_COUNT
};

/* Reads the figures of a line, from after its "cpu" or "cpuN". */
void cpu_times_scan(const char **cursor, int64_t ticks[CPU_MODE_COUNT]);

/* Of all CPUs, with interrupts. Or UNKNOWN. */
int64_t cpu_times_system_ticks(void);

/* What a hypervisor has taken from all CPUs, and the time for which they had work, with that. */
struct stolen_time {
    int64_t stolen_ns;
    int64_t wanted_ns;
};

struct stolen_time cpu_times_stolen(void);
