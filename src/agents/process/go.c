#include "agents/process/go.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "linux/go_start.h"
#include "linux/object.h"
#include "runtime/guards/guards.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define GODEBUG "GODEBUG="

static int64_t relay_inode;

/* Every Go program that uses C exports it. */
extern EXPORTED __attribute__((weak)) char _cgo_topofstack[];

bool go_is_this_program(void)
{
    return _cgo_topofstack || object_program_has_note("Go");
}

__attribute__((constructor)) static void take_setting(void)
{
    const char *setting = secure_getenv(GO_RELAY_VARIABLE);
    relay_inode = setting ? known_or(number_scan(&setting), 0) : 0;
}

/* Opened anew, as by 2>/dev/stderr, the pipe is not in packet mode. */
static bool inherits_relay(const struct go_launch *launch)
{
    struct stat status;
    return !(launch->actions && launch->actions->__used) && fstat(STDERR_FILENO, &status) == 0 &&
           S_ISFIFO(status.st_mode) && (int64_t)status.st_ino == relay_inode &&
           fcntl(STDERR_FILENO, F_GETFD) == 0 && (fcntl(STDERR_FILENO, F_GETFL) & O_DIRECT);
}

/* Go reads the first GODEBUG, so that is the one to replace. */
static int start_traced(const struct go_launch *launch, char *const *environment, const char *old)
{
    char *setting = alloca(strlen(old ? old : GODEBUG) + sizeof("," GO_TRACE_SETTING));
    stpcpy(stpcpy(setting, old ? old : GODEBUG), old ? "," GO_TRACE_SETTING : GO_TRACE_SETTING);

    size_t count = 0;
    while (environment && environment[count])
        count++;
    char **copy = alloca((count + 2) * sizeof(*copy));
    for (size_t i = 0; i < count; i++)
        copy[i] = environment[i] == old ? setting : environment[i];
    copy[count] = old ? NULL : setting;
    copy[count + 1] = NULL;
    return launch->start(launch->context, copy);
}

struct inquiry {
    const struct go_launch *launch;
    const char *settings;
    enum go_trace trace;
};

static void judge(void *context)
{
    struct inquiry *inquiry = context;
    inquiry->trace =
        go_start_judge(inquiry->launch->program, inquiry->launch->search, inquiry->settings);
}

static void judge_unnoticed(void *context)
{
    with_descriptor(judge, context);
}

int go_start(const struct go_launch *launch, char *const *environment)
{
    if (!relay_inode || !launch->program)
        return launch->start(launch->context, environment);
    const char *old = NULL;
    for (char *const *each = environment; !old && each && *each; each++)
        old = starts_with(*each, GODEBUG) ? *each : NULL;

    int saved_errno = errno;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    struct inquiry inquiry = {launch, old ? old + strlen(GODEBUG) : NULL, GO_NOT_GO};
    if (inherits_relay(launch))
        sjp_on_own_stack(judge_unnoticed, &inquiry);
    enum go_trace trace = inquiry.trace;
    int64_t started_ns = clock_now_ns();
    if (trace && !go_start_announce(started_ns, launch->spawns ? UNKNOWN : getpid(), trace))
        trace = GO_NOT_GO;
    /* After vfork this state is the parent's too, and an exec does not return. */
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;

    int result = trace == GO_OUR_TRACE ? start_traced(launch, environment, old)
                                       : launch->start(launch->context, environment);

    saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    if (trace)
        go_start_announce(started_ns, !result && launch->pid ? *launch->pid : UNKNOWN,
                          result ? GO_NOT_GO : trace);
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
    return result;
}
