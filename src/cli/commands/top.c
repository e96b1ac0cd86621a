#include "top/top.h"
#include "cli/command.h"

#include <unistd.h>

enum {
    LONGEST_DELAY_S = 86400
};

struct settings {
    struct top top;
    bool batch;
    const char *delay;
};

static const struct option_spec options[] = {
    {"pid", 'p', "PID",
     "Show only this program. One that sojourn did not start has threads, but no regions.",
     OPTION_INTEGER, offsetof(struct settings, top.programs.pid), 1, INT32_MAX},
    {"delay", 'd', "SECONDS", "The time between frames. Default: 1.", OPTION_TEXT,
     offsetof(struct settings, delay)},
    {"iterations", 'n', "N", "Stop after N frames.", OPTION_INTEGER,
     offsetof(struct settings, top.frame_limit), 1, INT32_MAX},
    {"incremental", 'i', NULL, "Show each interval by itself, not totals.", OPTION_FLAG,
     offsetof(struct settings, top.incremental)},
    {"batch", 'b', NULL,
     "Print frames as plain text. Without a terminal and this option, one frame is printed.",
     OPTION_FLAG, offsetof(struct settings, batch)},
    {0},
};

static int top_main(int argc, char **argv);

const struct command top_command = {
    .name = "top",
    .summary = "Watch the CPUs and your running programs",
    .usage = "[OPTION...]",
    .description =
        "Shows the meter's table for each CPU, if a meter is running, and each of your programs "
        "that runs under sojourn: its threads, regions, locks and collections, and what it is "
        "stuck in.\n"
        "Keys: q quits; i switches between totals and the last interval; Tab changes the pane; Up, "
        "Down, PgUp, PgDn, Home and End scroll it; Left and Right move through the meter's "
        "entries.",
    .options = options,
    .examples = "sojourn top\nsojourn top -p 4711 -i\nsojourn top --batch -d 10 -n 6 >minute.txt",
    .main = top_main,
};

static int top_main(int argc, char **argv)
{
    static struct settings settings = {.delay = "1"};
    struct top *top = &settings.top;
    char **words = command_parse(&top_command, argc, argv, &settings);
    if (*words)
        return command_fail(&top_command, "top takes no argument, but got '%s'; did you mean -p?",
                            *words);

    char *end;
    double delay_s = strtod(settings.delay, &end);
    if (*end || !(delay_s >= 0.01 && delay_s <= LONGEST_DELAY_S))
        return command_fail(&top_command, "--delay takes seconds from 0.01 to %d, not '%s'",
                            LONGEST_DELAY_S, settings.delay);
    top->interval_ns = (int64_t)(delay_s * NS_PER_S);
    struct task_status status;
    if (top->programs.pid && !task_status(top->programs.pid, &status))
        return command_fail(&top_command, "there is no process %ld", top->programs.pid);

    bool interactive = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (!interactive && !settings.batch && !top->frame_limit)
        top->frame_limit = 1;
    struct error error;
    int result = interactive && !settings.batch ? top_display(top, &error) : top_print(top, &error);
    programs_free(&top->programs);
    cpus_free(&top->cpus);
    return command_status(result, &error);
}
