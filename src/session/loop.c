/* The one loop. A turn of it is one ppoll, and a call of each instrument's `poll`. */
#include "session/session.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Without a pidfd, as before Linux 5.3, the target's end is polled for. */
#define TARGET_CHECK_NS (50 * NS_PER_MS)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_INSTRUMENT(each, session)                       \
    for (const struct instrument *each = (session)->instruments; \
         each < (session)->instruments + (session)->instrument_count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* What ends a session that launched no command. A descriptor is -1 if there is none. */
struct endings {
    int signals;
    int target;
    int64_t next_check_ns;
    int64_t deadline_ns;
};

void session_watch(struct session *session, int descriptor, watch_callback *callback, void *context)
{
    struct watch *watch = ARRAY_PUSH(&session->watches);
    struct pollfd *polled = watch ? ARRAY_PUSH(&session->descriptors) : NULL;
    session->watches.count = session->descriptors.count;
    session->out_of_memory |= !polled;
    if (!polled)
        return;

    *watch = (struct watch){callback, context};
    *polled = (struct pollfd){descriptor, POLLIN, 0};
}

void session_end(struct session *session)
{
    assert(!session_launches(session));
    if (!session->ended)
        session->ended_ns = clock_now_ns();
    session->ended = true;
}

static bool on_ending(void *session)
{
    session_end(session);
    return false;
}

static bool on_signal(void *context)
{
    struct session *session = context;
    session->ended = launch_take_signals(&session->launch);
    session->ended_ns = session->launch.ended_ns;
    return true;
}

/* They stay blocked, so that the report is written. Under nohup, SIGHUP stays ignored. */
static int catch_interruptions(void)
{
    sigset_t signals = launch_ending_signals();
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler == SIG_IGN)
        sigdelset(&signals, SIGHUP);

    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int watch_endings(struct session *session, struct endings *endings, struct error *error)
{
    endings->signals = catch_interruptions();
    if (endings->signals < 0)
        return FAIL(error, errno, "cannot watch for signals: %s", strerror(errno));
    session_watch(session, endings->signals, on_ending, session);
    if (!session->target.attached)
        return 0;

    endings->target = (int)syscall(SYS_pidfd_open, (int)session->target.pid, 0);
    if (endings->target >= 0)
        session_watch(session, endings->target, on_ending, session);
    else
        endings->next_check_ns = 0;
    return 0;
}

static int fork_command(struct session *session, struct error *error)
{
    FOR_EACH_INSTRUMENT(instrument, session) {
        int result =
            instrument->prepare ? instrument->prepare(instrument->context, session, error) : 0;
        if (result < 0)
            return result;
    }

    int result = launch_begin(&session->launch, error);
    if (result < 0)
        return result;
    session_watch(session, session->launch.signals, on_signal, session);
    if (!session->target.attached)
        session->target.pid = session->launch.pid;
    return 0;
}

/* Checks that `pid` is a process that can be measured. */
static int target_attach(struct target *target, struct error *error)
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

static bool target_has_ended(const struct target *target)
{
    struct task_status status;
    return !task_status(target->pid, &status) || status.born_tick != target->born_tick ||
           task_has_ended(&status);
}

static int start(struct session *session, struct endings *endings, struct error *error)
{
    int result = session->target.pid ? target_attach(&session->target, error) : 0;
    if (result == 0)
        result = session_launches(session) ? fork_command(session, error)
                                           : watch_endings(session, endings, error);

    FOR_EACH_INSTRUMENT(instrument, session) {
        if (result == 0 && instrument->attach)
            result = instrument->attach(instrument->context, session, error);
    }
    if (result < 0)
        return result;
    if (session->out_of_memory)
        return FAIL(error, ENOMEM, "cannot start measuring: out of memory");

    if (session_launches(session))
        return launch_release(&session->launch, error);
    if (session->target.duration_ns)
        endings->deadline_ns = add_known(clock_now_ns(), session->target.duration_ns);
    return 0;
}

/* Returns the instant at which the first of them wants the next call. */
static int64_t poll_instruments(struct session *session)
{
    int64_t wake_ns = NEVER;
    FOR_EACH_INSTRUMENT(instrument, session) {
        if (instrument->poll)
            wake_ns = min64(wake_ns, instrument->poll(instrument->context, session));
    }
    return wake_ns;
}

static void wait_until(struct session *session, int64_t wake_ns)
{
    int64_t rest_ns = max64(wake_ns - clock_now_ns(), 0);
    struct timespec timeout = {rest_ns / NS_PER_S, rest_ns % NS_PER_S};
    size_t count = session->descriptors.count;
    if (ppoll(session->descriptors.items, count, wake_ns == NEVER ? NULL : &timeout, NULL) <= 0)
        return;

    /* By index, since a callback may add watches. */
    for (size_t i = 0; i < count; i++) {
        struct watch watch = session->watches.items[i];
        if (session->descriptors.items[i].revents && !watch.callback(watch.context))
            session->descriptors.items[i].fd = -1;
    }
}

static void check_endings(struct session *session, struct endings *endings)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns >= endings->deadline_ns)
        session_end(session);
    if (now_ns < endings->next_check_ns)
        return;

    endings->next_check_ns = now_ns + TARGET_CHECK_NS;
    if (target_has_ended(&session->target))
        session_end(session);
}

static void follow(struct session *session, struct endings *endings)
{
    /* Only between the fork and the next one, since a child would inherit it. */
    int given_slack_ns = prctl(PR_GET_TIMERSLACK);
    prctl(PR_SET_TIMERSLACK, NS_PER_US);

    while (!session->ended) {
        int64_t wake_ns = poll_instruments(session);
        if (session->ended)
            break;
        wait_until(session, min64(wake_ns, min64(endings->deadline_ns, endings->next_check_ns)));
        check_endings(session, endings);
    }
    poll_instruments(session);

    prctl(PR_SET_TIMERSLACK, (long)given_slack_ns);
}

int session_loop(struct session *session, struct error *error)
{
    struct endings endings = {-1, -1, NEVER, NEVER};
    int result = start(session, &endings, error);
    if (result == 0)
        follow(session, &endings);

    FOR_EACH_INSTRUMENT(instrument, session) {
        if (result == 0 && instrument->stop)
            instrument->stop(instrument->context, session);
    }
    launch_end(&session->launch);
    FOR_EACH_INSTRUMENT(instrument, session) {
        if (result == 0 && instrument->collect)
            instrument->collect(instrument->context, session);
    }

    FOR_EACH_INSTRUMENT(instrument, session) {
        if (instrument->release)
            instrument->release(instrument->context);
    }

    if (endings.signals >= 0)
        close(endings.signals);
    if (endings.target >= 0)
        close(endings.target);
    ARRAY_FREE(&session->descriptors);
    ARRAY_FREE(&session->watches);
    return result;
}
