#include "linux/perf.h"

#include "base/file.h"

int64_t perf_paranoid(void)
{
    return file_read_integer("/proc/sys/kernel/perf_event_paranoid");
}

const char *perf_capability(void)
{
    return perf_paranoid() > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON";
}
