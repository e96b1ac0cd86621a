#include "linux/perf.h"

#include "base/file.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_open(const struct perf_event_attr *attributes, int tid, int cpu, int leader)
{
    long result = syscall(SYS_perf_event_open, attributes, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    return result < 0 ? -errno : (int)result;
}

int64_t perf_paranoid(void)
{
    return file_read_integer("/proc/sys/kernel/perf_event_paranoid");
}

const char *perf_capability(void)
{
    return perf_paranoid() > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON";
}
