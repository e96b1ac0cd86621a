#include "render/text/lockstat.h"
#include "cli/command.h"
#include "cli/recordings.h"
#include "instruments/locks/kernel_locks.h"
#include "instruments/locks/lockstat_options.h"
#include "instruments/locks/user_locks.h"
#include "instruments/readers.h"
#include "instruments/sampling/sampling.h"
#include "instruments/wall/wall.h"
#include "session/session.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static int lockstat_main(int argc, char **argv);

const struct command lockstat_command = {
    .name = "lockstat",
    .summary = "Show who waits for which lock, in nanoseconds, spin apart from block",
    .usage = "[OPTION...] [--user] [--] COMMAND [ARGUMENT...]\n"
             "[OPTION...] --kernel [COMMAND...]\n"
             "[OPTION...] --pid PID [COMMAND...]\n"
             "[OPTION...] --read RECORDING",
    .description =
        "Runs COMMAND and reports on its user locks and, given root or CAP_BPF and CAP_PERFMON, "
        "its kernel locks. The options and the layout are those of lockstat on illumos and "
        "Solaris.\n"
        "With --kernel or --pid, COMMAND only says for how long to measure. Without one, measuring "
        "ends with Ctrl-C or with the process.\n"
        "The column nsec is the mean duration of a row's events, in nanoseconds: of the spin, the "
        "block or the hold. Count times nsec is their total. Time spent waiting for a CPU is no "
        "part of a spin or a block. With -I, nsec is the CPU time that one sample stands for. In "
        "a histogram, a row holds the events from its nsec to just under twice that.",
    .options = lockstat_options,
    .examples = "sojourn lockstat ./server\n"
                "sojourn lockstat -P -D 5 -s 10 ./server\n"
                "sojourn lockstat -H -l cache_lock ./server\n"
                "sojourn lockstat --kernel -cP sleep 5\n"
                "sojourn lockstat -kgIW -D 20 ./solver",
    .runs_program = true,
    .main = lockstat_main,
};

static void filter(void *context, struct session *session)
{
    const struct lockstat_settings *settings = context;
    struct profile *profile = &session->profile;
    uint32_t unwatched = lock_events_of(LOCK_HOLD) | lock_events_of(LOCK_ERROR);
    if ((settings->kernel || settings->pid) && (settings->events & unwatched))
        profile_warn(profile,
                     "the kernel has no tracepoints for holds or errors, so those are n/a.");
    lock_filter_apply(&settings->filter, profile);
}

static struct user_lock_options plan_user_locks(const struct lockstat_settings *settings)
{
    uint32_t events = settings->events & ~PROFILE_EVENTS;
    return (struct user_lock_options){.off = !events || settings->kernel || settings->pid,
                                      .events = events,
                                      .histograms = settings->view.histograms,
                                      .trace = settings->view.traces,
                                      .stack_depth = settings->user_depth,
                                      .min_ns = settings->shortest_ns,
                                      .record_limit = settings->records};
}

static struct kernel_locks plan_kernel_locks(const struct lockstat_settings *settings)
{
    uint32_t events = settings->events & lock_events_of(LOCK_CONTENTION);
    return (struct kernel_locks){
        .wanted = events && !settings->user,
        .optional = !settings->kernel && !settings->pid,
        .options = {.whole_system = settings->kernel && !settings->pid,
                    .events = events,
                    .depth = settings->view.depth,
                    .records = settings->records,
                    .shortest_ns = settings->shortest_ns,
                    .histograms = settings->view.histograms,
                    .trace = settings->view.traces},
    };
}

static struct sampling plan_sampling(const struct lockstat_settings *settings)
{
    return (struct sampling){
        .wanted = settings->events & PROFILE_EVENTS,
        .optional = settings->events != PROFILE_EVENTS,
        .options = {.whole_system = settings->kernel,
                    .rate_hz = settings->rate_hz,
                    .depth = settings->view.depth,
                    .records = settings->records,
                    .each_cpu = true,
                    .user_only = settings->user},
    };
}

/* Samples find the waits for locks that bypass libc, but not how long each one was. */
static struct wall plan_wall(const struct lockstat_settings *settings, bool watches_user_locks)
{
    uint32_t blocks = 1 << EVENT_ADAPTIVE_BLOCK | 1 << EVENT_RW_BLOCK;
    return (struct wall){.off = !watches_user_locks || (settings->events & blocks) != blocks ||
                                settings->view.traces || settings->shortest_ns > 0,
                         .waits_only = true};
}

static int watch(struct lockstat_settings *settings, char **command)
{
    struct user_lock_options user_locks = plan_user_locks(settings);
    settings->view.user_wanted = !user_locks.off;
    struct kernel_locks kernel_locks = plan_kernel_locks(settings);
    struct sampling sampling = plan_sampling(settings);
    struct wall wall = plan_wall(settings, !user_locks.off);
    const struct instrument instruments[] = {
        user_locks_instrument(&user_locks),       kernel_locks_instrument(&kernel_locks),
        sampling_instrument(&sampling),           wall_instrument(&wall),
        {.context = settings, .collect = filter},
    };
    struct session session = {.readers = &instrument_readers,
                              .output = &settings->output,
                              .usual_stream = stdout,
                              .text = render_lockstat,
                              .instruments = instruments,
                              .instrument_count = COUNT_OF(instruments),
                              .target.pid = settings->pid,
                              .launch.argv = command};
    return session_measure(&session);
}

/* So that what was never watched does not pass for having had no events. */
static int check_watched(const struct lockstat_settings *settings, struct profile *profile,
                         struct error *error)
{
    const char *path = settings->recordings.items[0];
    const char *space = settings->filter.space;
    uint32_t watched = profile->samples.count ? PROFILE_EVENTS : 0;
    FOR_EACH(watch, &profile->lock_watches) {
        if (!space || (watch->space && strcmp(watch->space, space) == 0))
            watched |= lock_watch_events(watch);
    }

    if (!watched)
        return FAIL(error, ENODATA, "no %s%slocks were watched in %s", space ? space : "",
                    space ? " " : "", path);

    uint32_t missing = settings->events == UINT32_MAX ? 0 : settings->events & ~watched;
    if (watched & lock_events_of(LOCK_CONTENTION))
        missing &= ~lock_events_of(LOCK_IMBALANCE); /* The kernel has no barriers. */

    char names[256] = "";
    for (int event = 0, length = 0; event <= EVENT_PROFILE; event++) {
        if (missing >> event & 1)
            length += snprintf(names + length, sizeof(names) - length, "%s%s", length ? ", " : "",
                               event == EVENT_PROFILE ? "samples" : lock_event_types[event].name);
    }
    if (!(settings->events & watched))
        return FAIL(error, ENODATA, "%s was recorded without %s", path,
                    missing ? names : "those events");

    if (missing)
        profile_warn(profile, "%s was recorded without %s.", path, names);
    if (settings->view.traces && profile->locks.count && !profile->lock_traces.count)
        return FAIL(error, ENODATA, "%s was recorded without -T", path);
    return 0;
}

static int read_recordings(struct lockstat_settings *settings, struct profile *profile,
                           struct error *error)
{
    struct output *output = &settings->output;
    if (!ARRAY_PUSH(&settings->recordings))
        return FAIL(error, ENOMEM, "out of memory");

    output->inputs = (char *const *)settings->recordings.items;
    int result = output_open(output, stdout, getpid(), error);
    if (result == 0)
        result = recordings_load(profile, output->inputs, output, error);
    settings->filter.unwanted_events = ~settings->events;
    settings->filter.space = settings->user ? SPACE_USER : settings->kernel ? SPACE_KERNEL : NULL;
    if (result == 0)
        result = check_watched(settings, profile, error);
    if (result == 0)
        lock_filter_apply(&settings->filter, profile);
    return result;
}

static int report(struct lockstat_settings *settings)
{
    struct profile profile = {0};
    struct error error;
    int result = read_recordings(settings, &profile, &error);
    result = output_conclude(&settings->output, &profile, render_lockstat, result, &error);
    profile_free(&profile);

    if (result < 0)
        complain("%s", error.message);
    return result < 0 ? EXIT_BAD_INPUT : 0;
}

static int lockstat_main(int argc, char **argv)
{
    struct lockstat_settings settings = {0};
    char **command = command_parse(&lockstat_command, argc, argv, &settings);
    struct error error;
    int status = 0;
    if (lockstat_lists_events(&settings))
        lockstat_print_events(stdout);
    else if (lockstat_settle(&settings, *command, &error) < 0)
        status = command_fail(&lockstat_command, "%s", error.message);
    else
        status = settings.recordings.count ? report(&settings) : watch(&settings, command);
    lockstat_settings_free(&settings);
    return status;
}
