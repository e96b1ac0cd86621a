#include "session/target.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    POLL_MS = 50,
    POLLED_LIMIT = 16,
    OWN_POLLED = 2,
};

int target_open(struct target *target, struct error *error)
{
    target->descriptor = -1;
    if (!target->pid)
        return 0;
    struct figure pid = format_integer(target->pid);
    if (!task_status(target->pid, &target->status))
        return FAIL(error, ESRCH, "there is no process %s", pid.text);
    target->descriptor = (int)syscall(SYS_pidfd_open, (int)target->pid, 0);
    if (target->descriptor < 0 && (errno == EINVAL || errno == ENOENT))
        return FAIL(error, EINVAL, "%s is a thread; give its process's pid", pid.text);
    if (target->descriptor < 0)
        return FAIL(error, errno, "cannot follow process %s: %s", pid.text, strerror(errno));
    char words[PATH_MAX];
    ssize_t size = file_read(task_path(target->pid, 0, "cmdline").text, words, sizeof(words));
    target->command = size > 0 ? text_join_command(words, size) : NULL;
    return 0;
}

static void collect(void *context, struct measurement *measurement)
{
    const struct target *target = context;
    struct profile *profile = &measurement->profile;
    struct process *process = profile->runs.count ? PROFILE_ADD(profile, processes) : NULL;
    if (!process)
        return;
    process->run = 0;
    process->host = profile->runs.items[0].host;
    process->pid = target->pid;
    process->name = profile_text(profile, target->status.name);
    process->command = profile_text(profile, target->command);
    process->entered = false;
    if (poll(&(struct pollfd){target->descriptor, POLLIN, 0}, 1, 0) == 0)
        process->end = profile_text(profile, END_RUNNING);
}

static void release(void *context)
{
    struct target *target = context;
    close(target->descriptor);
    free(target->command);
}

struct instrument target_instrument(struct target *target)
{
    if (!target->pid)
        return (struct instrument){0};
    return (struct instrument){.context = target, .collect = collect, .release = release};
}

/* A signal that was ignored, as under nohup, stays so. */
static int catch_interruptions(void)
{
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        struct sigaction action;
        sigaction(ending[i], NULL, &action);
        if (ending[i] != SIGHUP || action.sa_handler != SIG_IGN)
            sigaddset(&signals, ending[i]);
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static void follow(struct measurement *measurement, const struct target *target, int signals)
{
    struct launch *launch = &measurement->launch;
    struct pollfd polled[POLLED_LIMIT] = {{signals, POLLIN, 0}, {target->descriptor, POLLIN, 0}};
    size_t count = (size_t)min64((int64_t)launch->watches.count, POLLED_LIMIT - OWN_POLLED);
    struct pollfd *watched = polled + OWN_POLLED;
    for (size_t i = 0; i < count; i++)
        watched[i] = (struct pollfd){launch->watches.items[i].descriptor, POLLIN, 0};
    while (!launch->ended) {
        poll(polled, OWN_POLLED + count, POLL_MS);
        launch->ended = polled[0].revents || polled[1].revents;
        launch->ended_ns = clock_now_ns();
        for (size_t i = 0; i < count; i++) {
            const struct launch_watch *watch = &launch->watches.items[i];
            if (watched[i].revents && !watch->callback(watch->context))
                watched[i].fd = -1;
        }
        FOR_EACH_INSTRUMENT(instrument, measurement) {
            if (instrument->poll)
                instrument->poll(instrument->context, measurement);
        }
    }
}

static int watch(struct measurement *measurement, const struct target *target, int signals,
                 struct error *error)
{
    struct output *output = measurement->output;
    struct profile *profile = &measurement->profile;
    int result =
        output_open(output, measurement->usual_stream, target->pid ? target->pid : getpid(), error);
    FOR_EACH_INSTRUMENT(instrument, measurement) {
        if (result == 0 && instrument->attach)
            result = instrument->attach(instrument->context, measurement, error);
    }
    if (result < 0)
        return result;
    measurement->session.run->started.at_ns = clock_now_ns();
    struct run *run = profile_add_run(profile, target->command, clock_read_ns(CLOCK_REALTIME));
    if (isatty(STDERR_FILENO))
        fputs("Measuring; press Ctrl-C to stop.\n", stderr);
    follow(measurement, target, signals);
    if (run)
        run->elapsed_ns = measurement->launch.ended_ns - measurement_epoch_ns(measurement);
    FOR_EACH_INSTRUMENT(instrument, measurement) {
        if (instrument->collect)
            instrument->collect(instrument->context, measurement);
    }
    if (profile->out_of_memory)
        return FAIL(error, ENOMEM, "out of memory while reading the measurements");
    /* The report is written even if the recording cannot be. */
    result = output_save(output, profile, error);
    int rendered = output_render(output, profile, measurement->text, error);
    return result < 0 ? result : rendered;
}

int measure_target(struct measurement *measurement, const struct target *target)
{
    struct run_record run = {0};
    struct error error;
    measurement->session.run = &run;
    int signals = catch_interruptions();
    int result = signals < 0 ? FAIL(&error, errno, "cannot watch for signals: %s", strerror(errno))
                             : watch(measurement, target, signals, &error);
    if (result < 0)
        complain("%s", error.message);
    FOR_EACH_INSTRUMENT(instrument, measurement) {
        if (instrument->release)
            instrument->release(instrument->context);
    }
    if (signals >= 0)
        close(signals);
    launch_end(&measurement->launch);
    output_close(measurement->output, &error);
    profile_free(&measurement->profile);
    measurement->session.run = NULL;
    return result < 0 ? EXIT_OWN_FAILURE : 0;
}
