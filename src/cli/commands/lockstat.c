#include "render/text/lockstat.h"
#include "cli/command.h"
#include "instruments/locks/kernel_locks.h"
#include "instruments/locks/lockstat_options.h"
#include "instruments/locks/user_locks.h"
#include "instruments/readers.h"
#include "instruments/sampling/sampling.h"
#include "instruments/wall/wall.h"
#include "session/session.h"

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
        user_locks_instrument(&user_locks),   kernel_locks_instrument(&kernel_locks),
        sampling_instrument(&sampling),       wall_instrument(&wall),
        lockstat_filter_instrument(settings),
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

static int lockstat_main(int argc, char **argv)
{
    static struct lockstat_settings settings;
    char **command = command_parse(&lockstat_command, argc, argv, &settings);
    struct error error;
    int status = 0;
    if (lockstat_lists_events(&settings))
        lockstat_print_events(stdout);
    else if (lockstat_settle(&settings, *command, &error) < 0)
        status = command_fail(&lockstat_command, "%s", error.message);
    else if (settings.recordings.count)
        status = command_status(lockstat_read(&settings, &error), &error);
    else
        status = watch(&settings, command);
    lockstat_settings_free(&settings);
    return status;
}
