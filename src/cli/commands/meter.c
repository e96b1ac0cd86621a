#include "cli/command.h"
#include "meter/invocation.h"
#include "meter/prompt.h"
#include "meter/show.h"
#include "meter/words.h"
#include "session/installation.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    USUAL_HISTORY_MB = 256,
    USUAL_HISTORY_S = 10,
    HISTORY_LIMIT_MB = 1000000,
    HISTORY_LIMIT_S = 120,
};

struct meter_settings {
    struct output output;
    struct meter_query query;
    const char *table;
    const char *listen;
    int64_t history_mb; /* These two are 0 if not given. */
    int64_t history_s;
};

#define SETTING(member) offsetof(struct meter_settings, member)

static const struct option_spec options[] = {
    {"table", 0, "FILE", "serve: the command table. By default, one that suits the machine.",
     OPTION_TEXT, SETTING(table)},
    {"listen", 0, "HOST:PORT", "serve: answer Prometheus at /metrics. Without a host, on loopback.",
     OPTION_TEXT, SETTING(listen)},
    {"history-size", 0, "MB", "serve: the most that history may take. Default: 256.",
     OPTION_INTEGER, SETTING(history_mb), 1, HISTORY_LIMIT_MB},
    {"history-interval", 0, "SECONDS", "serve: how often history is written. Default: 10.",
     OPTION_INTEGER, SETTING(history_s), 1, HISTORY_LIMIT_S},
    {"since", 0, "TIME", "show: history from then on, as in 10m, 14:30 or '2026-03-01 14:30'.",
     OPTION_TEXT, SETTING(query.since)},
    {"until", 0, "TIME", "show: history up to then.", OPTION_TEXT, SETTING(query.until)},
    {"step", 0, "LENGTH", "show: cut history into steps of at least this length, such as 5m.",
     OPTION_TEXT, SETTING(query.step)},
    {"cpu", 0, "LIST", "show: a table for each of these CPUs, such as 0,4-7.", OPTION_LIST,
     SETTING(query.cpus)},
    OUTPUT_OPTIONS(meter_settings, "stdout"),
    SAVE_OPTION(meter_settings),
    {0},
};

static int meter_main(int argc, char **argv);

const struct command meter_command = {
    .name = "meter",
    .summary = "Run, control or read the background meter of each CPU",
    .usage = "serve [OPTION...] [WORD...]\nshow [OPTION...]\n[WORD...]",
    .description =
        "`serve` runs the daemon, which watches a table of conditions in turn on each CPU that is "
        "on, and steps aside for anyone who wants the counters. `show` prints its totals, or a "
        "window of its history.\n"
        "The control words are ALL, NOALL, CPUn, NOCPUn, CLEAR, NOCLEAR, TICKS:n, STATUS, HELP and "
        "EXIT; `sojourn meter help` explains them. With none, they are read from the / prompt or "
        "stdin.\n"
        "SOJOURN_METER_DIR names a folder for the socket and the history, in place of /run/sojourn "
        "and /var/lib/sojourn.",
    .options = options,
    .examples = "sojourn meter serve --listen :9469 all\n"
                "sojourn meter clear ticks:5 all\n"
                "sojourn meter status\n"
                "sojourn meter show --since 10m",
    .main = meter_main,
};

/* To free, or NULL. */
static char *join(char *const *words)
{
    size_t size = 1;
    for (char *const *word = words; *word; word++)
        size += strlen(*word) + 1;
    char *line = calloc(size, 1);
    for (char *end = line; end && *words; words++)
        end = stpcpy(stpcpy(end, *words), " ");
    return line;
}

static int check_first_words(const char *line, struct error *error)
{
    struct orders orders = {0};
    int result = words_parse(line, &ENABLING_DEFAULTS, &orders, error);
    FOR_EACH(order, &orders) {
        if (result == 0 && (order->kind == ORDER_HELP || order->kind == ORDER_EXIT))
            result = FAIL(error, EINVAL,
                          "HELP and EXIT are not for `serve`; see `sojourn meter --help`");
    }
    ARRAY_FREE(&orders);
    return result;
}

/* Returns only if it fails. */
static int serve(const struct meter_settings *settings, char *line, struct error *error)
{
    if ((settings->table && !*settings->table) || (settings->listen && !*settings->listen))
        return FAIL(error, EINVAL, "--table and --listen cannot be empty");
    char path[PATH_MAX];
    int result = check_first_words(line, error);
    if (result == 0)
        result = installation_find(METER_DAEMON_NAME, path, error);
    if (result < 0)
        return result;

    struct figure size =
        format_integer(settings->history_mb ? settings->history_mb : USUAL_HISTORY_MB);
    struct figure interval =
        format_integer(settings->history_s ? settings->history_s : USUAL_HISTORY_S);
    const char *arguments[ARGUMENT_COUNT + 1] = {
        path,
        [ARGUMENT_TABLE] = settings->table ? settings->table : "",
        [ARGUMENT_LISTEN] = settings->listen ? settings->listen : "",
        [ARGUMENT_HISTORY_MB] = size.text,
        [ARGUMENT_HISTORY_S] = interval.text,
        [ARGUMENT_WORDS] = line,
    };
    execv(path, (char *const *)arguments);
    return FAIL(error, errno, "cannot run %s: %s", path, strerror(errno));
}

static int check_form(const struct meter_settings *settings, bool serving, bool showing,
                      struct error *error)
{
    const struct output *output = &settings->output;
    const struct meter_query *query = &settings->query;
    if (!serving &&
        (settings->table || settings->listen || settings->history_mb || settings->history_s))
        return FAIL(error, EINVAL,
                    "--table, --listen and the --history options are for `sojourn meter serve`");
    if (!showing && (query->since || query->until || query->step || query->cpus ||
                     output->format_name || output->path || output->save_pattern))
        return FAIL(error, EINVAL,
                    "options that choose and write a report are for `sojourn meter show`");
    return 0;
}

static int meter_main(int argc, char **argv)
{
    static struct meter_settings settings;
    char *const *words = command_parse(&meter_command, argc, argv, &settings);
    bool serving = *words && strcasecmp(*words, "serve") == 0;
    bool showing = *words && strcasecmp(*words, "show") == 0;
    if (showing && words[1])
        return command_fail(&meter_command, "show takes only options, but got '%s'", words[1]);

    struct error error;
    char *line = join(words + serving);
    int status = 0;
    int result = line ? check_form(&settings, serving, showing, &error)
                      : FAIL(&error, ENOMEM, "out of memory");
    if (result == 0 && serving)
        result = serve(&settings, line, &error);
    else if (result == 0 && showing)
        result = meter_show(&settings.query, &settings.output, &error);
    else if (result == 0)
        status = meter_control(*words ? line : NULL) ? 0 : EXIT_BAD_INPUT;
    free(line);
    return result < 0 ? command_fail(&meter_command, "%s", error.message) : status;
}
