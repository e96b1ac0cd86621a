/* From the system call that a thread is blocked in, to what it waits for. */
#include "instruments/wall/channels.h"

#include "base/file.h"
#include "base/number.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum call_kind {
    CALL_OTHER,
    CALL_READ, /* These four have their descriptor or path in `argument`. */
    CALL_WRITE,
    CALL_FILE_LOCK,
    CALL_PATH,
    CALL_POLL,
    CALL_SELECT,
    CALL_EPOLL,
    CALL_FUTEX,
    CALL_CHILD,
    CALL_VFORK, /* The parent waits until its child has exec'd. */
    CALL_PLAIN, /* Its cause is `argument`. */
};

static const struct {
    uint8_t kind;
    uint8_t argument;
} calls[] = {
    [SYS_read] = {CALL_READ},
    [SYS_readv] = {CALL_READ},
    [SYS_pread64] = {CALL_READ},
    [SYS_preadv] = {CALL_READ},
    [SYS_preadv2] = {CALL_READ},
    [SYS_recvfrom] = {CALL_READ},
    [SYS_recvmsg] = {CALL_READ},
    [SYS_recvmmsg] = {CALL_READ},
    [SYS_accept] = {CALL_READ},
    [SYS_accept4] = {CALL_READ},
    [SYS_getdents64] = {CALL_READ},
    [SYS_readahead] = {CALL_READ},
    [SYS_fstat] = {CALL_READ},
    [SYS_ioctl] = {CALL_READ},
    [SYS_splice] = {CALL_READ},
    [SYS_tee] = {CALL_READ},
    [SYS_write] = {CALL_WRITE},
    [SYS_writev] = {CALL_WRITE},
    [SYS_pwrite64] = {CALL_WRITE},
    [SYS_pwritev] = {CALL_WRITE},
    [SYS_pwritev2] = {CALL_WRITE},
    [SYS_sendto] = {CALL_WRITE},
    [SYS_sendmsg] = {CALL_WRITE},
    [SYS_sendmmsg] = {CALL_WRITE},
    [SYS_sendfile] = {CALL_WRITE},
    [SYS_vmsplice] = {CALL_WRITE},
    [SYS_connect] = {CALL_WRITE},
    [SYS_fsync] = {CALL_WRITE},
    [SYS_fdatasync] = {CALL_WRITE},
    [SYS_sync_file_range] = {CALL_WRITE},
    [SYS_syncfs] = {CALL_WRITE},
    [SYS_ftruncate] = {CALL_WRITE},
    [SYS_fallocate] = {CALL_WRITE},
    [SYS_fadvise64] = {CALL_WRITE},
    [SYS_copy_file_range] = {CALL_WRITE, 2},
    [SYS_flock] = {CALL_FILE_LOCK},
    [SYS_fcntl] = {CALL_FILE_LOCK},
    [SYS_openat] = {CALL_PATH, 1},
    [SYS_newfstatat] = {CALL_PATH, 1},
    [SYS_statx] = {CALL_PATH, 1},
    [SYS_faccessat] = {CALL_PATH, 1},
    [SYS_readlinkat] = {CALL_PATH, 1},
    [SYS_unlinkat] = {CALL_PATH, 1},
    [SYS_mkdirat] = {CALL_PATH, 1},
    [SYS_renameat] = {CALL_PATH, 1},
    [SYS_renameat2] = {CALL_PATH, 1},
    [SYS_linkat] = {CALL_PATH, 1},
    [SYS_truncate] = {CALL_PATH},
    [SYS_ppoll] = {CALL_POLL},
    [SYS_pselect6] = {CALL_SELECT},
    [SYS_epoll_pwait] = {CALL_EPOLL},
#ifdef SYS_epoll_pwait2
    [SYS_epoll_pwait2] = {CALL_EPOLL},
#endif
#ifdef SYS_futex_waitv
    [SYS_futex_waitv] = {CALL_PLAIN, CAUSE_FUTEX},
#endif
    [SYS_futex] = {CALL_FUTEX},
    [SYS_wait4] = {CALL_CHILD},
    [SYS_waitid] = {CALL_CHILD},
    [SYS_clone] = {CALL_VFORK},
    [SYS_clone3] = {CALL_VFORK},
    [SYS_nanosleep] = {CALL_PLAIN, CAUSE_TIMER},
    [SYS_clock_nanosleep] = {CALL_PLAIN, CAUSE_TIMER},
    [SYS_rt_sigsuspend] = {CALL_PLAIN, CAUSE_SIGNAL},
    [SYS_rt_sigtimedwait] = {CALL_PLAIN, CAUSE_SIGNAL},
    [SYS_semop] = {CALL_PLAIN, CAUSE_CONDITION},
    [SYS_semtimedop] = {CALL_PLAIN, CAUSE_CONDITION},
    [SYS_sync] = {CALL_PLAIN, CAUSE_DISK},
    [SYS_msync] = {CALL_PLAIN, CAUSE_DISK},
    [SYS_io_getevents] = {CALL_PLAIN, CAUSE_DISK},
    [SYS_io_pgetevents] = {CALL_PLAIN, CAUSE_DISK},
#ifdef __x86_64__
    [SYS_open] = {CALL_PATH},
    [SYS_creat] = {CALL_PATH},
    [SYS_stat] = {CALL_PATH},
    [SYS_lstat] = {CALL_PATH},
    [SYS_access] = {CALL_PATH},
    [SYS_unlink] = {CALL_PATH},
    [SYS_rename] = {CALL_PATH},
    [SYS_link] = {CALL_PATH},
    [SYS_mkdir] = {CALL_PATH},
    [SYS_rmdir] = {CALL_PATH},
    [SYS_poll] = {CALL_POLL},
    [SYS_select] = {CALL_SELECT},
    [SYS_epoll_wait] = {CALL_EPOLL},
    [SYS_vfork] = {CALL_VFORK},
    [SYS_pause] = {CALL_PLAIN, CAUSE_SIGNAL},
#endif
};

/* Parts of the kernel functions that wchan names, which takes fewer rights than the call. */
static const struct {
    const char *function;
    enum cause cause;
} kernel_waits[] = {
    {"nanosleep", CAUSE_TIMER},      {"futex", CAUSE_FUTEX},      {"pipe_", CAUSE_PIPE},
    {"_partner", CAUSE_PIPE},        {"do_wait", CAUSE_CHILD},    {"poll", CAUSE_POLL},
    {"select", CAUSE_POLL},          {"accept", CAUSE_NETWORK},   {"sk_wait", CAUSE_NETWORK},
    {"unix_", CAUSE_NETWORK},        {"_packets", CAUSE_NETWORK}, {"sig", CAUSE_SIGNAL},
    {"lock_inode", CAUSE_FILE_LOCK}, {"setlk", CAUSE_FILE_LOCK},  {"tty", CAUSE_TERMINAL},
};

static enum cause cause_in_kernel(const struct polled_thread *thread)
{
    char function[128] = "";
    thread_read(thread, -1, "wchan", function, sizeof(function));
    for (size_t i = 0; i < COUNT_OF(kernel_waits); i++) {
        if (strstr(function, kernel_waits[i].function))
            return kernel_waits[i].cause;
    }
    return CAUSE_OTHER;
}

static bool is_stopped(char state)
{
    return state == 'T' || state == 't';
}

void describe_hidden_wait(const struct polled_thread *thread, char state, struct wait *wait)
{
    wait->doing.cause = is_stopped(state) ? CAUSE_STOPPED : cause_in_kernel(thread);
    wait->hindsight = wait->doing.cause == CAUSE_CHILD ? HINDSIGHT_CHILD : HINDSIGHT_NONE;
}

static void describe_path(struct wall_sampler *sampler, const struct polled_thread *thread,
                          uint64_t address, bool review, struct wait *wait)
{
    char path[PATH_MAX];
    path[process_read(thread->pid, address, path, sizeof(path) - 1)] = '\0';
    /* Opening a FIFO waits for its other end. */
    wait->doing.cause = review && cause_in_kernel(thread) == CAUSE_PIPE ? CAUSE_PIPE : CAUSE_DISK;
    if (*path)
        tallies_name(&sampler->tallies, &wait->doing, path);
}

static const struct polled_thread *only_child(const struct wall_sampler *sampler,
                                              const struct polled_thread *main)
{
    const struct polled_thread *child = NULL;
    FOR_EACH(each, &sampler->live) {
        if ((*each)->parent == main && child)
            return NULL;
        child = (*each)->parent == main ? *each : child;
    }
    return child;
}

static void describe_child(const struct wall_sampler *sampler, const struct polled_thread *thread,
                           const struct blocked_call *call, bool review, struct wait *wait)
{
    int64_t pid = (int32_t)call->arguments[0];
    if (call->number == SYS_waitid)
        pid = pid == P_PID ? (int32_t)call->arguments[1] : 0;
    const struct polled_thread *child = pid > 0 ? threads_find(sampler, pid, pid) : NULL;
    child = child && child->parent == thread->main ? child : NULL;
    wait->hindsight = child ? HINDSIGHT_NONE : HINDSIGHT_CHILD;
    child = child || !review ? child : only_child(sampler, thread->main);

    wait->doing.cause = CAUSE_CHILD;
    name_after(wait, child);
    lead_to(wait, child, LINK_RELEASER, false);
}

static void describe_vfork(struct wall_sampler *sampler, const struct polled_thread *thread,
                           const struct blocked_call *call, struct wait *wait)
{
    uint64_t flags = call->number == SYS_clone ? call->arguments[0] : CLONE_VFORK;
    if (call->number == SYS_clone3)
        process_read(thread->tid, call->arguments[0], &flags, sizeof(flags));
    if (!(flags & CLONE_VFORK))
        return;
    wait->doing.cause = CAUSE_CHILD;
    tallies_name(&sampler->tallies, &wait->doing, "(starting)");
}

/* The agent knows the region, and what the ledger will make of the wait. */
static void ask_inside(struct wall_sampler *sampler, const struct polled_thread *thread,
                       struct wait *wait)
{
    struct thread_doing doing;
    if (!inside_doing(sampler->inside, thread->pid, thread->tid, &doing))
        return;
    wait->wakers_are_noted = true;
    wait->doing.region = doing.region;
    wait->doing.state = doing.state;
    doing_set_cause(&wait->doing, doing.cause, doing.object);
    if (doing.cause == CAUSE_BARRIER)
        wait->futex = doing.object;
    if (doing.state == STATE_LOCK) {
        wait->doing.object_kind = OBJECT_LOCK;
        wait->doing.object = doing.object;
    }
}

/* Its calls have other numbers. */
static bool is_32_bit(const struct polled_thread *thread, const struct blocked_call *call)
{
    char header[8] = "";
    if ((call->sp | call->pc) >> 32)
        return false;
    file_read(task_path(thread->pid, 0, "exe").text, header, sizeof(header));
    return header[4] == 1;
}

static bool awaits_sigchld(const struct polled_thread *thread, const struct blocked_call *call)
{
    uint64_t set = 0;
    if (call->number != SYS_rt_sigtimedwait)
        return thread == thread->main;
    process_read(thread->tid, call->arguments[0], &set, sizeof(set));
    return set >> (SIGCHLD - 1) & 1;
}

static void describe_call(struct wall_sampler *sampler, struct polled_thread *thread,
                          const struct blocked_call *call, bool review, struct wait *wait)
{
    bool listed = (uint64_t)call->number < COUNT_OF(calls);
    enum call_kind kind = listed ? calls[call->number].kind : CALL_OTHER;
    uint8_t argument = listed ? calls[call->number].argument : 0;
    if (call->number == SYS_fcntl && (int)call->arguments[1] != F_SETLKW &&
        (int)call->arguments[1] != F_OFD_SETLKW)
        kind = CALL_OTHER;
    if (kind == CALL_FUTEX)
        describe_futex(sampler, thread, call, wait);
    else if (wait->doing.state != STATE_SLEEP || wait->doing.cause != CAUSE_NONE)
        return;

    if (kind == CALL_READ || kind == CALL_WRITE)
        describe_descriptor(sampler, thread, (int)call->arguments[argument], kind == CALL_WRITE,
                            wait);
    else if (kind == CALL_FILE_LOCK)
        describe_file_lock(sampler, thread, (int)call->arguments[0], wait);
    else if (kind == CALL_PATH)
        describe_path(sampler, thread, call->arguments[argument], review, wait);
    else if (kind == CALL_POLL || kind == CALL_SELECT || kind == CALL_EPOLL)
        describe_watched(sampler, thread, call,
                         kind == CALL_POLL ? WATCH_POLL
                                           : (kind == CALL_SELECT ? WATCH_SELECT : WATCH_EPOLL),
                         wait);
    else if (kind == CALL_CHILD)
        describe_child(sampler, thread, call, review, wait);
    else if (kind == CALL_VFORK)
        describe_vfork(sampler, thread, call, wait);
    else if (kind == CALL_PLAIN)
        wait->doing.cause = argument;

    if (wait->doing.cause == CAUSE_SIGNAL)
        wait->hindsight = awaits_sigchld(thread, call) ? HINDSIGHT_CHILD : HINDSIGHT_NONE;
}

void describe_wait(struct wall_sampler *sampler, struct polled_thread *thread,
                   const struct blocked_call *call, bool review, struct wait *wait)
{
    ask_inside(sampler, thread, wait);
    if (wait->doing.cause == CAUSE_MPI)
        return;

    /* A stopped thread still shows the call that it was in. */
    struct task_status status;
    if ((review || call->number < 0) && task_thread_status(thread->pid, thread->tid, &status) &&
        is_stopped(status.state)) {
        wait->doing.cause = CAUSE_STOPPED;
        return;
    }
    if (call->number < 0) {
        wait->doing.cause = CAUSE_PAGE_FAULT;
        return;
    }
    if (call->number == SYS_restart_syscall || is_32_bit(thread, call)) {
        wait->doing.cause = cause_in_kernel(thread);
        return;
    }

    describe_call(sampler, thread, call, review, wait);
    describe_interpreter_wait(sampler, thread, wait);
    if (call->number == SYS_futex)
        describe_java_wait(sampler, thread, wait);
    describe_lock_function(sampler, thread, wait);
    describe_parked_thread(sampler, thread, call, wait);
    if (wait->doing.state == STATE_SLEEP && wait->doing.cause == CAUSE_NONE) {
        const char *name = system_call_name(call->number);
        wait->doing.cause = CAUSE_OTHER;
        tallies_name(&sampler->tallies, &wait->doing,
                     name ? name : format_integer(call->number).text);
    }
    note_client(sampler, thread);
}
