/* Notes how children ended: one that a signal killed, or that is static, cannot say so itself. */
#include "agents/interpose.h"
#include "runtime/private.h"

#include <sys/wait.h>

DEFINE_NEXT(wait4)
DEFINE_NEXT(waitid)

/* Programs wait in signal handlers, where the loader's lock may be held. */
__attribute__((constructor)) static void prepare(void)
{
    next_wait4();
    next_waitid();
}

static pid_t wait_and_note(pid_t pid, int *status, int options, struct rusage *usage)
{
    int own_status;
    struct rusage own_usage;
    status = status ? status : &own_status;
    usage = usage ? usage : &own_usage;
    pid_t child = next_wait4()(pid, status, options, usage);
    if (child > 0 && WIFEXITED(*status))
        sjp_child_reaped(child, WEXITSTATUS(*status), UNKNOWN, task_usage_cpu_ns(usage));
    else if (child > 0 && WIFSIGNALED(*status))
        sjp_child_reaped(child, UNKNOWN, WTERMSIG(*status), task_usage_cpu_ns(usage));
    return child;
}

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    return wait_and_note(pid, status, options, usage);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
    return wait_and_note(-1, status, options, usage);
}

EXPORTED pid_t waitpid(pid_t pid, int *status, int options)
{
    return wait_and_note(pid, status, options, NULL);
}

EXPORTED pid_t wait(int *status)
{
    return wait_and_note(-1, status, 0, NULL);
}

EXPORTED int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    int result = next_waitid()(type, id, info, options);
    if (result != 0 || !info || !info->si_pid || (options & WNOWAIT))
        return result;
    if (info->si_code == CLD_EXITED)
        sjp_child_reaped(info->si_pid, info->si_status, UNKNOWN, UNKNOWN);
    else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
        sjp_child_reaped(info->si_pid, UNKNOWN, info->si_status, UNKNOWN);
    return result;
}
