#include "cli/command.h"
#include "instruments/counters/stat_job.h"

static int stat_main(int argc, char **argv);

const struct command stat_command = {
    .name = "stat",
    .summary = "Count hardware and software events, as perf stat does",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]\n"
             "[OPTION...] (-a | -C CPUS | -p PIDS | -t TIDS) [COMMAND...]",
    .description =
        "Counts events in COMMAND and all that it starts. With -a, -C, -p or -t it counts those "
        "instead, while COMMAND runs or else until Ctrl-C. Events, options and layout are perf's.\n"
        "Where events must take turns on the PMU, counts are scaled, and the share of the time "
        "that each was counted is shown in brackets. The exit status is the command's; with -r, "
        "that of the last run that failed.",
    .options = stat_options,
    .examples = "sojourn stat -- make\n"
                "sojourn stat -e '{cycles,instructions}:u' -r 5 -- ./solver\n"
                "sojourn stat -a -A -I 1000 -x, -e context-switches\n"
                "sojourn stat --tenure 100,500 -C 4 sleep 10",
    .runs_program = true,
    .main = stat_main,
};

static int stat_main(int argc, char **argv)
{
    static struct stat_settings settings = {.runs = 1};
    char **words = command_parse(&stat_command, argc, argv, &settings);

    struct stat_job job;
    struct error error;
    int status = stat_plan(&job, &settings, words, &error) < 0
                     ? command_fail(&stat_command, "%s", error.message)
                     : stat_run(&job);

    stat_free(&job);
    ARRAY_FREE(&settings.events);
    return status;
}
