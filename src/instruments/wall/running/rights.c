#include "instruments/wall/running/rights.h"

#include "base/number.h"
#include "linux/perf.h"

#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The first kernel with CONFIG_POSIX_CPU_TIMERS_TASK_WORK, which cannot be turned off. */
#if defined(__x86_64__)
#define LEAST_MINOR 10
#define LEAST_KERNEL "5.10"
#else
#define LEAST_MINOR 16
#define LEAST_KERNEL "5.16"
#endif

/* A seccomp filter may kill for a call, so under one a child makes the trial. 0 if it dies. */
static int try_safely(int (*trial)(void))
{
    if (prctl(PR_GET_SECCOMP) == 0)
        return trial();

    /* It sends no SIGCHLD, and is no child for an ordinary wait. */
    long child = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(SYS_exit_group, trial());
    }
    int status = 0;
    while (child > 0 && waitpid((pid_t)child, &status, __WCLONE) < 0 && errno == EINTR)
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

/* The kernel checks the right before it finds that the group is no descriptor. */
static bool may_open_event(bool user_only)
{
    struct perf_event_attr attributes = {.size = sizeof(attributes),
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .exclude_kernel = user_only,
                                         .exclude_hv = true};
    return perf_open(&attributes, 0, -1, INT_MAX) == -EBADF;
}

static int try_perf(void)
{
    if (may_open_event(false))
        return PERF_KERNEL_MODE;
    return may_open_event(true) ? PERF_USER_MODE : PERF_DENIED;
}

/* The calls of the runtime's sampler that programs themselves often do without. */
static int try_timer(void)
{
    int timer = 0;
    struct itimerspec never = {0};
    stack_t stack;
    struct iovec word = {&stack, 1};
    return syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID,
                   &(struct sigevent){.sigev_notify = SIGEV_NONE}, &timer) == 0 &&
           syscall(SYS_timer_settime, timer, 0, &never, NULL) == 0 &&
           syscall(SYS_timer_delete, timer) == 0 && sigaltstack(NULL, &stack) == 0 &&
           syscall(SYS_process_vm_readv, syscall(SYS_gettid), &word, 1L, &word, 1L, 0L) == 1;
}

static bool kernel_raises_on_return(void)
{
    struct utsname system;
    if (uname(&system) != 0)
        return false;
    const char *cursor = system.release;
    int64_t major = number_scan(&cursor);
    cursor += *cursor == '.';
    return major > 5 || (major == 5 && number_scan(&cursor) >= LEAST_MINOR);
}

enum {
    TIMER_WORKS = 4,
    SURVIVED = 8
};

static int try_both(void)
{
    return try_perf() | (try_timer() ? TIMER_WORKS : 0) | SURVIVED;
}

struct rights find_rights(void)
{
    /* A child takes a millisecond, so one does for both unless it is killed. */
    int found = try_safely(try_both);
    if (!found)
        found = try_safely(try_perf) | (try_safely(try_timer) ? TIMER_WORKS : 0);

    struct rights rights = {found % TIMER_WORKS};
    if (!kernel_raises_on_return())
        rights.timers_refusal =
            "before Linux " LEAST_KERNEL " a timer's signal could interrupt its system calls";
    else if (!(found & TIMER_WORKS))
        rights.timers_refusal = "timer_create or process_vm_readv is denied here too";
    return rights;
}
