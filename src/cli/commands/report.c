#include "cli/command.h"
#include "model/ops/order.h"
#include "session/output.h"
#include "session/recordings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct settings {
    struct output output;
    struct filter filter;
};

static const struct option_spec options[] = {
    OUTPUT_OPTIONS(settings, "stdout"),
    {"region", 0, "PATTERN",
     "Only regions whose name, or path such as step/solve, matches; with what lies above and below "
     "them. Wildcards are the shell's.",
     OPTION_TEXT, offsetof(struct settings, filter.region)},
    {"thread", 0, "PATTERN", "Only threads whose name or tid matches.", OPTION_TEXT,
     offsetof(struct settings, filter.thread)},
    {"depth", 0, "N", "Only regions nested at most N deep.", OPTION_INTEGER,
     offsetof(struct settings, filter.depth), 1, INT32_MAX},
    {"state", 0, "STATE", "Only samples in this state: run, spin, lock, gc, ready or sleep.",
     OPTION_TEXT, offsetof(struct settings, filter.state)},
    {"cause", 0, "CAUSE", "Only samples that wait for this, such as disk, network or timer.",
     OPTION_TEXT, offsetof(struct settings, filter.cause)},
    {"function", 0, "PATTERN",
     "Only samples with a matching function on their stack; and its callers and callees.",
     OPTION_TEXT, offsetof(struct settings, filter.function)},
    {"idle", 0, NULL, "Include the time that threads only waited for work.", OPTION_FLAG,
     offsetof(struct settings, output.view.idle)},
    {"sort", 0, "KEY",
     "Order regions under their parent by " SORT_KEYS ". Default: first, the order of first use.",
     OPTION_TEXT, offsetof(struct settings, output.view.sort_key)},
    {"per-thread", 0, NULL, "Show every thread apart, not like ones together.", OPTION_FLAG,
     offsetof(struct settings, output.view.each_thread)},
    {"summary", 0, NULL, "Show the one-screen summary that `run` prints.", OPTION_FLAG,
     offsetof(struct settings, output.view.one_screen)},
    {"table", 0, "NAME",
     "With CSV: write this table of the recording, such as processes, or functions. "
     "With folded: the stacks of wall_samples, regions, samples or locks.",
     OPTION_TEXT, offsetof(struct settings, output.view.table)},
    SAVE_OPTION(settings),
    {0},
};

static int report_main(int argc, char **argv);

const struct command report_command = {
    .name = "report",
    .summary = "Print recordings",
    .usage = "[OPTION...] [RECORDING...]",
    .description =
        "Prints a recording in full: by default sojourn.sjr, or those of a job's "
        "ranks if they are newer. Several are merged, and ranks are compared region by region.",
    .options = options,
    .examples = "sojourn report\n"
                "sojourn report --sort self --depth 2 before.sjr\n"
                "sojourn report --region 'solve*' --per-thread\n"
                "sojourn report --cause disk\n"
                "sojourn report --function 'parse_*'\n"
                "sojourn report sojourn.*.sjr\n"
                "sojourn report -o regions.csv",
    .main = report_main,
};

static int check_settings(const struct output *output, struct error *error)
{
    const struct view *view = &output->view;
    if (view->sort_key && !sort_key_exists(view->sort_key))
        return FAIL(error, EINVAL, "cannot sort by '%s'; use " SORT_KEYS, view->sort_key);
    if (view->table && output->format->render != render_csv &&
        output->format->render != render_folded)
        return FAIL(error, EINVAL, "--table is for CSV and folded stacks; add --format csv");
    if (view->table && list_named(view->table) == LIST_COUNT &&
        strcmp(view->table, FUNCTIONS_TABLE) != 0) {
        error_format(error, "there is no table '%s'; use %s", view->table, FUNCTIONS_TABLE);
        for (int list = 0; list < LIST_COUNT; list++)
            error_format(error, "%s, %s", error->message, list_types[list].name);
        return -EINVAL;
    }
    return 0;
}

static int report(struct settings *settings, char *const *paths, struct profile *profile,
                  struct profile *whole, struct error *error)
{
    struct output *output = &settings->output;
    const struct filter *filter = &settings->filter;
    output->inputs = paths;
    output->view.selects_samples = filter_selects_samples(filter);
    output->view.function = filter->function;

    int result = output_open(output, stdout, getpid(), error);
    if (result == 0)
        result = check_settings(output, error);
    if (result == 0)
        result = recordings_load(profile, paths, output, error);
    return result < 0 ? result : recordings_analyse(profile, whole, filter, &output->view, error);
}

static int report_main(int argc, char **argv)
{
    static struct settings settings;
    char *const *paths = command_parse(&report_command, argc, argv, &settings);
    struct profile profile = {0};
    struct profile whole = {0};
    struct error error;
    glob_t found = {0};
    int result =
        report(&settings, *paths ? paths : recordings_usual(&found), &profile, &whole, &error);
    result = output_conclude(&settings.output, &profile, NULL, result, &error);

    globfree(&found);
    profile_free(&profile);
    profile_free(&whole);
    return command_status(result, &error);
}
