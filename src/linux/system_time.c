#include "linux/system_time.h"

#include "base/file.h"
#include "base/number.h"
#include "linux/task.h"

#include <string.h>
#include <unistd.h>

/* Columns of /proc/stat after "cpu", and of /proc/PID/stat after the state. */
enum {
    MACHINE_COLUMNS = 1 << 2 | 1 << 5 | 1 << 6, /* system, irq, softirq */
    STEAL_COLUMN = 1 << 7,
    BUSY_COLUMNS = 1 << 0 | 1 << 1 | MACHINE_COLUMNS | STEAL_COLUMN, /* With user and nice. */
    PROCESS_COLUMNS = 1 << 11 | 1 << 13,                             /* stime, cstime */
};

static int64_t sum_ticks(const char *cursor, unsigned columns)
{
    int64_t ticks = 0;
    for (; columns; columns >>= 1) {
        int64_t value = number_scan(&cursor);
        if (!known(value))
            return UNKNOWN;
        ticks += columns & 1 ? value : 0;
    }
    return ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

int64_t system_time_of_machine(void)
{
    char line[256];
    if (file_read_line("/proc/stat", line, sizeof(line)) < (ssize_t)sizeof("cpu"))
        return UNKNOWN;
    return sum_ticks(line + strlen("cpu"), MACHINE_COLUMNS);
}

struct stolen_time system_time_stolen(void)
{
    char line[256];
    if (file_read_line("/proc/stat", line, sizeof(line)) < (ssize_t)sizeof("cpu"))
        return (struct stolen_time){0};
    return (struct stolen_time){known_or(sum_ticks(line + strlen("cpu"), STEAL_COLUMN), 0),
                                known_or(sum_ticks(line + strlen("cpu"), BUSY_COLUMNS), 0)};
}

int64_t system_time_of_process(int64_t pid)
{
    char line[1024];
    const char *after_name = file_read(task_path(pid, 0, "stat").text, line, sizeof(line)) > 0
                                 ? strrchr(line, ')')
                                 : NULL;
    if (!after_name || strlen(after_name) < sizeof(") S"))
        return UNKNOWN;
    return sum_ticks(after_name + strlen(") S"), PROCESS_COLUMNS);
}
