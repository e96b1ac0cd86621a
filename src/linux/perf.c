#include "linux/perf.h"

#include "base/file.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TRIAL_STACK_BYTES = 64 << 10
};

/* libc's other name for clone, which sanitizers do not take for a fork. */
int __clone(int (*work)(void *), void *stack, int flags, void *context, ...);

static int try_call(void *unused)
{
    /* A limit of 1 is the only one that keeps a core from being piped, too. */
    syscall(SYS_prlimit64, 0, RLIMIT_CORE, &(struct rlimit){1, 1}, NULL);
    syscall(SYS_perf_event_open, unused, 0, -1, -1, 0);
    return 0;
}

/* The child shares our memory, so no page is copied, and its end raises no SIGCHLD. */
static bool child_survives_call(void)
{
    char *stack =
        mmap(NULL, TRIAL_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED)
        return false;

    int status = -1;
    int pid = __clone(try_call, stack + TRIAL_STACK_BYTES, CLONE_VM | CLONE_VFORK, NULL);
    while (pid > 0 && syscall(SYS_wait4, pid, &status, __WCLONE, NULL) < 0 && errno == EINTR)
        continue;
    munmap(stack, TRIAL_STACK_BYTES);
    return status == 0;
}

/* A filter that we inherited may kill for the call, as systemd's SystemCallFilter does. */
static bool may_be_called(void)
{
    static int64_t allowed = UNKNOWN;
    if (!known(LOAD(allowed)))
        STORE(allowed, prctl(PR_GET_SECCOMP) <= 0 || child_survives_call());
    return LOAD(allowed);
}

int perf_open(const struct perf_event_attr *attributes, int tid, int cpu, int leader)
{
    if (!may_be_called())
        return -EPERM;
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
