#include "linux/cpu_times.h"

#include "base/file.h"
#include "base/number.h"
#include "linux/task.h"

#include <string.h>

void cpu_times_scan(const char **cursor, int64_t ticks[CPU_MODE_COUNT])
{
    int64_t not_nice = known_or(number_scan(cursor), 0);
    for (int mode = 0; mode < CPU_MODE_COUNT; mode++)
        ticks[mode] = known_or(number_scan(cursor), 0);
    ticks[CPU_USER] += not_nice;
}

static bool read_totals(int64_t ticks[CPU_MODE_COUNT])
{
    char line[256];
    if (file_read_line(CPU_TIMES_PATH, line, sizeof(line)) < (ssize_t)sizeof("cpu"))
        return false;

    cpu_times_scan(&(const char *){line + strlen("cpu")}, ticks);
    return true;
}

static int64_t in_kernel(const int64_t ticks[CPU_MODE_COUNT])
{
    return ticks[CPU_KERNEL] + ticks[CPU_INTERRUPT] + ticks[CPU_SOFTIRQ];
}

int64_t cpu_times_system_ticks(void)
{
    int64_t ticks[CPU_MODE_COUNT];
    return read_totals(ticks) ? in_kernel(ticks) : UNKNOWN;
}

struct stolen_time cpu_times_stolen(void)
{
    int64_t ticks[CPU_MODE_COUNT] = {0};
    read_totals(ticks);
    int64_t wanted = ticks[CPU_USER] + in_kernel(ticks) + ticks[CPU_STEAL];
    return (struct stolen_time){ticks[CPU_STEAL] * task_tick_ns(), wanted * task_tick_ns()};
}
