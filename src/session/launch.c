#include "session/launch.h"

#include "base/clock.h"
#include "base/text.h"
#include "linux/preload.h"
#include "linux/task.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* What we were started with. Every child gets these, however many are launched in turn. */
static struct {
    bool saved;
    sigset_t mask;
    struct sigaction on_child;
} inherited;

/* The signal that killed the latest child, or 0. */
static int fatal_signal;

const char *launch_getenv(const struct launch *launch, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = launch->settings.count; i-- > 0;) {
        const char *setting = launch->settings.items[i];
        if (strncmp(setting, name, length) == 0 && setting[length] == '=')
            return setting + length + 1;
    }
    return getenv(name);
}

static void add_setting(struct launch *launch, const char *name, const char *old,
                        const char *separator, const char *value)
{
    char *setting = NULL;
    char **slot = NULL;
    if (asprintf(&setting, "%s=%s%s%s", name, old, separator, value) >= 0) {
        slot = ARRAY_PUSH(&launch->settings);
        if (slot)
            *slot = setting;
        else
            free(setting);
    }
    launch->out_of_memory |= !slot;
}

void launch_setenv(struct launch *launch, const char *name, const char *value)
{
    add_setting(launch, name, "", "", value);
}

void launch_append_env(struct launch *launch, const char *name, const char *separator,
                       const char *item)
{
    const char *old = launch_getenv(launch, name);
    add_setting(launch, name, old ? old : "", old && *old ? separator : "", item);
}

static void keep_preload_if_it_suits(const char *program)
{
    const char *setting = preload_find_setting(environ);
    preload_note_loader();
    if (setting && !(preload_is_readable(setting) && preload_suits(setting, program, true)))
        preload_withdraw(environ);
}

static _Noreturn void become_command(const struct launch *launch, int channel)
{
    char go;
    if (read(channel, &go, 1) != 1)
        _exit(EXIT_OWN_FAILURE);

    FOR_EACH(setting, &launch->settings)
        putenv(*setting);
    keep_preload_if_it_suits(launch->argv[0]);
    if (launch->prepare_child)
        launch->prepare_child(launch->prepare_context);
    sigaction(SIGCHLD, &inherited.on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
    execvp(launch->argv[0], launch->argv);

    int code = errno;
    send(channel, &code, sizeof(code), MSG_NOSIGNAL);
    _exit(EXIT_OWN_FAILURE);
}

/* Returns a descriptor from which every signal can be read. */
static int hold_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, inherited.saved ? NULL : &inherited.mask);
    /* With SIGCHLD ignored, the kernel would reap the child and its status would be lost. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL},
              inherited.saved ? NULL : &inherited.on_child);
    inherited.saved = true;
    return signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
}

pid_t fork_with_channel(int *channel)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;

    pid_t pid = fork();
    close(ends[pid != 0]);
    if (pid < 0)
        close(ends[0]);
    else
        *channel = ends[pid == 0];
    return pid;
}

int launch_begin(struct launch *launch, struct error *error)
{
    assert(!launch->pid && *launch->argv);
    launch->exit_code = EXIT_OWN_FAILURE;
    launch->signal = UNKNOWN;
    if (launch->out_of_memory)
        return FAIL(error, ENOMEM, "cannot start %s: out of memory", launch->argv[0]);

    int signals = hold_signals();
    pid_t pid = signals >= 0 ? fork_with_channel(&launch->channel) : -1;
    if (pid == 0)
        become_command(launch, launch->channel);
    if (pid < 0) {
        int code = errno;
        close(signals);
        return FAIL(error, code, "cannot start %s: %s", launch->argv[0], strerror(code));
    }

    launch->pid = pid;
    launch->signals = signals;
    witness_start(&launch->witness, pid);
    return 0;
}

int launch_release(struct launch *launch, struct error *error)
{
    assert(launch->pid > 0 && launch->channel >= 0);
    int code = 0;
    send(launch->channel, "", 1, MSG_NOSIGNAL);
    bool failed = read(launch->channel, &code, sizeof(code)) == sizeof(code);
    close(launch->channel);
    launch->channel = -1;
    if (!failed)
        return 0;

    launch_end(launch);
    launch->exit_code = code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    if (code == ENOENT && !strchr(launch->argv[0], '/'))
        return FAIL(error, code, "cannot run %s: command not found", launch->argv[0]);
    return FAIL(error, code, "cannot run %s: %s", launch->argv[0], strerror(code));
}

void launch_let_go_of_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    for (int64_t descriptor; known(descriptor = task_next_number(folder));) {
        if (descriptor > STDERR_FILENO && fcntl((int)descriptor, F_GETFD) == 0)
            close((int)descriptor);
    }

    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0)
        return;
    dup3(null, STDIN_FILENO, O_CLOEXEC);
    dup3(null, STDOUT_FILENO, O_CLOEXEC);
    close(null);
}

/* Has a signal's default action taken on us, and comes back if that lets us. */
static void suffer(int signal)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    struct sigaction given;
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, &given);

    kill(getpid(), signal);
    sigprocmask(SIG_UNBLOCK, &only, NULL);

    sigprocmask(SIG_BLOCK, &only, NULL);
    sigaction(signal, &given, NULL);
}

/*
 * The shell watches us, not the child. Whoever stopped the child by its pid will continue it the
 * same way, and the witness then continues us.
 */
static void stop_like_child(const struct launch *launch, int signal)
{
    if (signal == SIGSTOP && launch->witness.pid <= 0)
        return;

    witness_wake_with_child(&launch->witness, true);
    suffer(signal);
    witness_wake_with_child(&launch->witness, false);
}

/* As pid 1 or a subreaper we inherit the orphans that the command would have. */
static void reap_orphans(struct launch *launch)
{
    int is_subreaper = false;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    while (getpid() == 1 || is_subreaper) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || !info.si_pid ||
            info.si_pid == launch->pid)
            return;

        if (info.si_pid == launch->witness.pid)
            witness_stop(&launch->witness);
        else
            waitpid(info.si_pid, NULL, 0);
    }
}

static void check_child(struct launch *launch)
{
    siginfo_t info = {0};
    if (waitid(P_PID, launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid) {
        /* A program that asked to be traced by its parent would have stayed stopped without us. */
        if (info.si_code == CLD_TRAPPED)
            return;
        launch->ended_ns = clock_now_ns();
        launch->ended = true;
        launch->exit_code = info.si_code == CLD_EXITED ? info.si_status : UNKNOWN;
        launch->signal = info.si_code == CLD_EXITED ? UNKNOWN : info.si_status;
        fatal_signal = (int)known_or(launch->signal, 0);
    } else if (waitid(P_PID, launch->pid, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid) {
        stop_like_child(launch, info.si_status);
    }
}

/* A signal that we were started to ignore does not. */
static bool asks_to_end(int signal)
{
    sigset_t ending = launch_ending_signals();
    struct sigaction action;
    return sigismember(&ending, signal) && sigaction(signal, NULL, &action) == 0 &&
           action.sa_handler != SIG_IGN;
}

bool launch_take_signals(struct launch *launch)
{
    bool child_changed = false;
    struct signalfd_siginfo info;
    while (read(launch->signals, &info, sizeof(info)) == sizeof(info)) {
        int signal = (int)info.ssi_signo;
        child_changed |= signal == SIGCHLD;
        /* Our own writes raise SIGPIPE and SIGXFSZ. */
        if (signal == SIGCHLD || info.ssi_pid == (uint32_t)getpid())
            continue;

        launch->told_to_end |= asks_to_end(signal);
        bool whole_group = witness_saw(&launch->witness, signal, info.ssi_code == SI_KERNEL);
        if ((whole_group && getpgid(launch->pid) == getpgrp()) ||
            (info.ssi_pid && info.ssi_pid == (uint32_t)launch->witness.pid))
            continue;

        if (info.ssi_code == SI_QUEUE)
            sigqueue(launch->pid, signal,
                     (union sigval){.sival_ptr = (void *)(uintptr_t)info.ssi_ptr});
        else
            kill(launch->pid, signal);
    }

    if (child_changed) {
        reap_orphans(launch);
        check_child(launch);
    }
    return launch->ended;
}

sigset_t launch_ending_signals(void)
{
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(ending); i++)
        sigaddset(&set, ending[i]);
    return set;
}

void launch_end(struct launch *launch)
{
    FOR_EACH(setting, &launch->settings)
        free(*setting);
    ARRAY_FREE(&launch->settings);
    if (launch->pid <= 0 || launch->signals < 0)
        return;

    if (launch->channel >= 0) {
        kill(launch->pid, SIGKILL);
        close(launch->channel);
    }
    assert(launch->ended || launch->exit_code == EXIT_OWN_FAILURE); /* Else it may run for long. */
    witness_stop(&launch->witness);
    wait4(launch->pid, NULL, 0, &launch->usage);
    close(launch->signals);
    launch->signals = -1;
}

int launch_exit_status(const struct launch *launch)
{
    if (launch->pid <= 0)
        return EXIT_OWN_FAILURE;
    return (int)(known(launch->signal) ? 128 + launch->signal : launch->exit_code);
}

int launch_exit(int status)
{
    if (!fatal_signal || status != 128 + fatal_signal)
        return status;

    /* The core that matters is the program's, and ours could overwrite it. */
    prctl(PR_SET_DUMPABLE, 0L);
    fflush(NULL);
    suffer(fatal_signal);
    return status; /* Pid 1 cannot kill itself. */
}

char *launch_command_line(char *const *argv)
{
    size_t size = 0;
    for (char *const *word = argv; *word; word++)
        size += strlen(*word) + 1;
    char *words = malloc(size + 1);
    if (!words)
        return NULL;

    char *end = words;
    for (char *const *word = argv; *word; word++)
        end = stpcpy(end, *word) + 1;
    char *line = text_join_command(words, size);
    free(words);
    return line;
}
