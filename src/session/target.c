#include "session/target.h"

#include "linux/task.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

int target_attach(struct target *target, struct error *error)
{
    int64_t pid = target->pid;
    struct task_status status;
    if (!task_status(pid, &status)) {
        if (kill((pid_t)pid, 0) != 0 && errno == ESRCH)
            return FAIL(error, ESRCH, "there is no process %" PRId64, pid);
        return FAIL(error, EACCES, "/proc hides process %" PRId64 "; attach as its user or as root",
                    pid);
    }

    int64_t process = task_process_of(pid);
    if (known(process) && process != pid)
        return FAIL(error, EINVAL, "%" PRId64 " is a thread; give its process's pid, %" PRId64, pid,
                    process);
    if (task_has_ended(&status))
        return FAIL(error, ESRCH, "there is no process %" PRId64 ": it has ended", pid);
    if (pid == getpid())
        return FAIL(error, EINVAL, "process %" PRId64 " is this sojourn itself", pid);

    target->attached = true;
    target->born_tick = status.born_tick;
    return 0;
}

bool target_has_ended(const struct target *target)
{
    struct task_status status;
    return !task_status(target->pid, &status) || status.born_tick != target->born_tick ||
           task_has_ended(&status);
}
