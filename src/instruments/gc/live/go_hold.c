#include "instruments/gc/live/go_hold.h"

#include "base/clock.h"
#include "linux/task.h"

#include <poll.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_NS (2 * NS_PER_S)
/* SIGCHLD belongs to the launcher, so stops are polled for. */
#define NAP_NS (50 * NS_PER_US)

enum {
    EVENT_SHIFT = 8
};

bool go_hold_begin(pid_t tid, bool spawns)
{
    return ptrace(PTRACE_SEIZE, tid, 0L,
                  PTRACE_O_TRACEEXEC | (spawns ? PTRACE_O_TRACEVFORK : 0L)) == 0;
}

/* Its parent hears of its end only once we have. Our own child is the launcher's to reap. */
static void pass_on_end(pid_t tid)
{
    struct task_status status;
    if (!task_status(tid, &status) || status.parent_pid != getpid())
        waitpid(tid, NULL, __WALL | WNOHANG);
}

void go_hold_release(pid_t pid)
{
    siginfo_t info;
    /* Only SIGKILL takes it out of its stop. */
    if (ptrace(PTRACE_DETACH, pid, 0L, 0L) != 0 &&
        waitid(P_PID, pid, &info, WEXITED | WNOWAIT | __WALL) == 0)
        pass_on_end(pid);
}

void go_hold_release_stray(void)
{
    siginfo_t info = {0};
    if (waitid(P_ALL, 0, &info, WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0 && info.si_pid &&
        info.si_code == CLD_TRAPPED)
        go_hold_release(info.si_pid);
}

/* The status of its next stop, which we bring about if need be. -1 if it has ended. */
static int await_stop(pid_t tid, int returned, int64_t deadline_ns)
{
    for (int waiting = WNOHANG;;) {
        siginfo_t info = {0};
        if (waitid(P_PID, tid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL | waiting) != 0)
            return -1;
        if (info.si_pid && info.si_code == CLD_TRAPPED)
            return info.si_status;
        if (info.si_pid) {
            pass_on_end(tid);
            return -1;
        }
        struct pollfd polled = {returned, POLLIN, 0};
        if (ppoll(&polled, 1, &(struct timespec){0, NAP_NS}, NULL) > 0 ||
            clock_now_ns() > deadline_ns) {
            ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
            waiting = 0;
        }
    }
}

pid_t go_hold_await(pid_t tid, int returned)
{
    int64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    bool newborn = false;
    for (int status; (status = await_stop(tid, returned, deadline_ns)) >= 0;) {
        int event = status >> EVENT_SHIFT;
        unsigned long child;
        if (event == PTRACE_EVENT_EXEC)
            return tid;
        if (event == PTRACE_EVENT_VFORK && ptrace(PTRACE_GETEVENTMSG, tid, 0L, &child) == 0) {
            go_hold_release(tid);
            tid = (pid_t)child;
            returned = -1;
            newborn = true;
        } else if (!event || (newborn && status == (SIGTRAP | PTRACE_EVENT_STOP << EVENT_SHIFT))) {
            /* A signal is passed on. */
            ptrace(PTRACE_CONT, tid, 0L, event ? 0L : (long)status);
            newborn &= !event;
        } else {
            go_hold_release(tid);
            break;
        }
    }
    return 0;
}
