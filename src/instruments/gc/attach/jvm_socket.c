/*
 * HotSpot opens its socket when it gets SIGQUIT while a file named .attach_pidN exists. A JVM that
 * would not understand prints a thread dump instead, or dies, so that is ruled out first.
 */
#include "instruments/gc/attach/jvm_socket.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "instruments/gc/logs/scan.h"
#include "linux/task.h"
#include "segment/jvm_logs.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define RETRY_NS (5 * NS_PER_MS)

enum {
    PATIENCE_SECONDS = 10,
    SEARCHED_BYTES = 1 << 20,
    ARGUMENT_BYTES = 1024, /* HotSpot's limit. */
    ARGUMENTS = 3,
};

struct target {
    int pid;
    int own_pid; /* In its namespace. */
    bool catches_quit;
    bool stopped;
};

static bool inspect(int64_t pid, struct target *target)
{
    struct task_status status;
    if (!task_status(pid, &status))
        return false;

    *target = (struct target){(int)pid, (int)task_own_id(pid, pid), task_catches(pid, SIGQUIT),
                              status.state == 'T'};
    return status.state != 'Z';
}

/* The first character after `text` that is not a zero, 0 if there is none, or -1 without `text`. */
static int character_after(const char *path, const char *text)
{
    char *bytes = malloc(SEARCHED_BYTES);
    ssize_t size = bytes ? file_read(path, bytes, SEARCHED_BYTES) : -1;
    const char *at = size > 0 ? memmem(bytes, size, text, strlen(text)) : NULL;
    int character = at ? 0 : -1;
    for (at = at ? at + strlen(text) : NULL; !character && at < bytes + size; at++)
        character = (unsigned char)*at;
    free(bytes);
    return character;
}

static bool was_given(int64_t pid, const char *option)
{
    static const char *const variables[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS",
                                            "_JAVA_OPTIONS"};
    bool found = character_after(task_path(pid, 0, "cmdline").text, option) >= 0;
    for (size_t i = 0; !found && i < COUNT_OF(variables); i++) {
        char *options;
        task_getenv(pid, variables[i], &options);
        found = options && strstr(options, option);
        free(options);
    }
    return found;
}

/* The JVM's counters tell, unless they are off. Then its options are all there is to go by. */
static bool allows_attaching(const struct target *target)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof(pattern), "/proc/%d/root/tmp/hsperfdata_*/%d", target->pid,
             target->own_pid);
    glob_t found = {0};
    int capable = -1;
    if (glob(pattern, 0, NULL, &found) == 0)
        capable = character_after(found.gl_pathv[0], "sun.rt.jvmCapabilities");
    globfree(&found);
    return capable == '1' || (capable != '0' && !was_given(target->pid, "+DisableAttachMechanism"));
}

/* The socket, or -1. Anyone can make a file in /tmp, so the peer is checked. */
static int connect_to(const struct target *target)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/%d/root/tmp/.java_pid%d",
             target->pid, target->own_pid);
    int channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (channel < 0)
        return -1;
    struct timeval patience = {PATIENCE_SECONDS};
    setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    struct ucred peer;
    socklen_t size = sizeof(peer);
    if (connect(channel, (struct sockaddr *)&address, sizeof(address)) == 0 &&
        getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == target->pid)
        return channel;
    close(channel);
    return -1;
}

/* Returns the socket, or a negative errno. */
static int wake_listener(const struct target *target, struct error *error)
{
    if (!target->catches_quit)
        return FAIL(error, EAGAIN, "JVM %d is still starting, or was run with -Xrs", target->pid);
    if (!allows_attaching(target))
        return FAIL(error, EPERM, "JVM %d was run with -XX:+DisableAttachMechanism", target->pid);

    char path[PATH_MAX];
    snprintf(path, sizeof(path), "/proc/%d/root/tmp/.attach_pid%d", target->pid, target->own_pid);
    int trigger = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (trigger < 0 && errno != EEXIST)
        return FAIL(error, errno, "cannot write in the /tmp of JVM %d: %s", target->pid,
                    strerror(errno));

    struct stat owner;
    /* Older JVMs heed only a file of their own user's. */
    if (trigger >= 0 && stat(task_path(target->pid, 0, "").text, &owner) == 0 &&
        fchown(trigger, owner.st_uid, owner.st_gid) != 0)
        errno = 0;

    int channel = -1;
    int64_t deadline_ns = clock_now_ns() + PATIENCE_SECONDS * NS_PER_S;
    struct target now;
    bool signalled = kill(target->pid, SIGQUIT) == 0;
    while (signalled && (channel = connect_to(target)) < 0 && inspect(target->pid, &now) &&
           clock_now_ns() < deadline_ns)
        nanosleep(&(struct timespec){0, RETRY_NS}, NULL);

    if (trigger >= 0) {
        close(trigger);
        unlink(path);
    }
    return channel >= 0 ? channel : FAIL(error, ETIMEDOUT, "JVM %d did not answer", target->pid);
}

/* The answer is a status on a line, then whatever the command printed. VM.log prints only errors.
 */
static int converse(int channel, int pid, const char *command, struct error *error)
{
    static const char opening[] = "1\0jcmd";
    char request[sizeof(opening) + ARGUMENT_BYTES + ARGUMENTS] = {0};
    memcpy(request, opening, sizeof(opening));
    size_t size = stpcpy(request + sizeof(opening), command) - request + ARGUMENTS;
    char answer[ARGUMENT_BYTES] = "";
    if (send(channel, request, size, MSG_NOSIGNAL) < 0 ||
        recv(channel, answer, sizeof(answer) - 1, MSG_WAITALL) <= 0)
        return FAIL(error, EIO, "JVM %d did not answer; attach as the user that runs it", pid);
    if (strcmp(answer, "0\n") == 0)
        return 0;
    const char *reason = answer + strcspn(answer, "\n");
    reason += *reason != '\0';
    if (strstr(reason, "Unknown diagnostic command"))
        return FAIL(error, ENOTSUP, "JVM %d is JDK 8 or earlier, which is not supported", pid);
    return FAIL(error, EIO, "JVM %d refused: %.*s", pid, (int)strcspn(reason, "\n"), reason);
}

static int configure(int64_t pid, const char *path, const char *settings, struct error *error)
{
    struct target target;
    char command[ARGUMENT_BYTES];
    if (!inspect(pid, &target))
        return FAIL(error, ESRCH, "process %d has ended", (int)pid);
    if (target.stopped)
        return FAIL(error, EAGAIN, "JVM %d is stopped", target.pid);
    if (snprintf(command, sizeof(command), "VM.log output='file=%s' %s", path, settings) >=
        (int)sizeof(command))
        return FAIL(error, ENAMETOOLONG, "the path %s is too long for a JVM", path);

    int channel = connect_to(&target);
    if (channel < 0)
        channel = wake_listener(&target, error);
    if (channel < 0)
        return channel;

    int result = converse(channel, target.pid, command, error);
    close(channel);
    return result;
}

int jvm_start_log(int64_t pid, const char *path, struct error *error)
{
    return configure(pid, path,
                     "what='" JVM_LOG_TAGS "' decorators='" JVM_LOG_DECORATORS "'"
                     " output_options='" JVM_LOG_OPTIONS "'",
                     error);
}

int jvm_stop_log(int64_t pid, const char *path, struct error *error)
{
    return configure(pid, path, "what='all=off'", error);
}
