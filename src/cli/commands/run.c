#include "base/job.h"
#include "cli/command.h"
#include "instruments/counters/region_events.h"
#include "instruments/gc/go/instrument.h"
#include "instruments/gc/hooks/instrument.h"
#include "instruments/gc/jvm.h"
#include "instruments/locks/user_locks.h"
#include "instruments/readers.h"
#include "instruments/regions/timeline.h"
#include "instruments/regions/warm_perf.h"
#include "instruments/sampling/sampling.h"
#include "instruments/wall/wall.h"
#include "session/session.h"

#include <string.h>

/* A prime, and enough that a run of one second places its hottest function within a few percent. */
enum {
    SAMPLE_HZ = 499
};

struct settings {
    struct output output;
    struct target target;
    bool no_save;
    struct user_lock_options locks;
    bool no_gc;
    const char *gc;
    struct texts events;
    struct timeline_settings timeline;
    struct sampling sampling;
    struct wall wall;
};

static const struct option_spec options[] = {
    {"pid", 'p', "PID", "Measure this running process and its children, from outside.",
     OPTION_INTEGER, offsetof(struct settings, target.pid), 1, INT32_MAX},
    {"duration", 0, "TIME", "With --pid: stop after this long, such as 10, 1.5s, 200ms or 5m.",
     OPTION_DURATION, offsetof(struct settings, target.duration_ns)},
    REGION_EVENTS_OPTION(settings),
    TIMELINE_OPTIONS(settings),
    WALL_OPTIONS(settings),
    {"no-locks", 0, NULL, "Do not measure waits for locks and barriers.", OPTION_FLAG,
     offsetof(struct settings, locks.off)},
    {"sample", 0, NULL, "Sample the CPU, to add each thread's hottest functions and stacks.",
     OPTION_FLAG, offsetof(struct settings, sampling.wanted)},
    {"gc", 0, "go", "Trace Go's garbage collections too, which makes stderr a pipe.", OPTION_TEXT,
     offsetof(struct settings, gc)},
    {"no-gc", 0, NULL, "Do not trace garbage collections.", OPTION_FLAG,
     offsetof(struct settings, no_gc)},
    OUTPUT_OPTIONS(settings, "stderr"),
    SAVE_OPTION(settings),
    {"no-save", 0, NULL, "Write no recording.", OPTION_FLAG, offsetof(struct settings, no_save)},
    {0},
};

static int run_main(int argc, char **argv);

const struct command run_command = {
    .name = "run",
    .summary = "Run a program and show where its time went",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]\n"
             "[OPTION...] --pid PID [--duration TIME]",
    .description =
        "Runs COMMAND, changed or not, and follows its threads and child processes. When it ends, "
        "however it ends, prints a summary by thread and by named region.\n"
        "--pid neither stops nor enters the process, and lasts until --duration, the process's end "
        "or Ctrl-C.\n"
        "The whole profile is saved to sojourn.sjr (sojourn.RANK.sjr under MPI), and the previous "
        "one is kept with .old added. The exit status is the program's.",
    .options = options,
    .examples = "sojourn run -- make -j8\n"
                "sojourn run --save before.sjr -- ./server --port 8080\n"
                "sojourn run --pid 4711 --duration 10s\n"
                "sojourn run -o profile.json -- python3 job.py",
    .runs_program = true,
    .main = run_main,
};

/* NULL if the options agree with each other. */
static const char *find_conflict(const struct settings *settings, bool has_command)
{
    bool attaches = settings->target.pid;
    if (!has_command && !attaches)
        return "run needs a command or --pid, as in `sojourn run -- make`";
    if (has_command && attaches)
        return "--pid takes no command; --duration says for how long to measure";
    if (settings->target.duration_ns && !attaches)
        return "--duration is for --pid; to limit a command, put `timeout` before it";
    if (attaches && settings->events.count)
        return "-e counts in regions, which --pid cannot see; use `sojourn stat -p`";
    if (attaches && settings->gc)
        return "--gc cannot trace a Go program that is running already";
    if (settings->no_save && settings->output.save_pattern)
        return "--save and --no-save contradict each other";
    if (settings->gc && settings->no_gc)
        return "--gc and --no-gc contradict each other";
    return NULL;
}

static int run_main(int argc, char **argv)
{
    static struct settings settings = {
        .output.view.one_screen = true,
        .sampling = {.optional = true,
                     .options = {.rate_hz = SAMPLE_HZ, .depth = WALK_DEPTH_LIMIT}},
    };
    char **words = command_parse(&run_command, argc, argv, &settings);
    const char *conflict = find_conflict(&settings, *words);
    if (conflict)
        return command_fail(&run_command, "%s", conflict);
    if (settings.gc && strcmp(settings.gc, "go") != 0)
        return command_fail(
            &run_command,
            "--gc takes only go, not \"%s\"; the other runtimes are traced without it",
            settings.gc);

    void *perf_page = NULL;
    const struct instrument instruments[] = {
        warm_perf_instrument(&perf_page),
        region_events_instrument(&settings.events),
        user_locks_instrument(&settings.locks),
        timeline_instrument(&settings.timeline),
        sampling_instrument(&settings.sampling),
        wall_instrument(&settings.wall),
        settings.no_gc ? gc_hooks_off_instrument() : gc_hooks_instrument(NULL),
        settings.no_gc ? (struct instrument){0} : gc_jvm_instrument(NULL),
        settings.gc ? gc_go_instrument(NULL) : (struct instrument){0},
    };
    struct session session = {
        .target = settings.target,
        .readers = &instrument_readers,
        .output = &settings.output,
        .usual_stream = stderr,
        .instruments = instruments,
        .instrument_count = COUNT_OF(instruments),
        .launch.argv = words,
    };
    if (!settings.no_save)
        settings.output.default_save = known(job_rank()) ? "sojourn.%r.sjr" : "sojourn.sjr";
    return session_measure(&session);
}
