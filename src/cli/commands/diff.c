#include "render/formats/diff.h"
#include "cli/command.h"
#include "session/output.h"
#include "store/runs.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

struct settings {
    struct output output;
    const char *fail_over;
    bool all;
    bool wall;
};

static const struct option_spec options[] = {
    {"fail-over", 0, "PERCENT",
     "Exit with 1 if the whole run, or a region that matters, became more than PERCENT slower.",
     OPTION_TEXT, offsetof(struct settings, fail_over)},
    {"all", 0, NULL, "In a long table, also show the rows that did not change.", OPTION_FLAG,
     offsetof(struct settings, all)},
    {"wall", 0, NULL, "Also count time spent waiting for a CPU that other programs had.",
     OPTION_FLAG, offsetof(struct settings, wall)},
    {"format", 0, "FORMAT",
     "The report's format: text, json or html. By default text, or by -o's extension.", OPTION_TEXT,
     offsetof(struct settings, output.format_name)},
    {"output", 'o', "FILE", "Write the report to FILE instead of stdout.", OPTION_TEXT,
     offsetof(struct settings, output.path)},
    {0},
};

static const struct {
    const char *name;
    diff_function *render;
} diff_formats[] = {
    {"text", render_diff_text}, {"json", render_diff_json}, {"html", render_diff_html}};

static int diff_main(int argc, char **argv);

const struct command diff_command = {
    .name = "diff",
    .summary = "Say what changed between recordings, and why",
    .usage = "[OPTION...] OLD NEW",
    .description = "Matches bottlenecks by function and cause, regions by path and locks by name. "
                   "OLD and NEW are each a recording or a folder of repeated runs; repeats let it "
                   "tell change from noise.\n"
                   "A region matters if it takes 1% of the time in regions and 1 ms.",
    .options = options,
    .examples = "sojourn diff sojourn.sjr.old sojourn.sjr\n"
                "sojourn diff --fail-over 10 runs/main runs/branch\n"
                "sojourn diff -o change.html before.sjr after.sjr",
    .main = diff_main,
};

static int parse_percent(const char *text, double *percent, struct error *error)
{
    *percent = NAN;
    if (!text)
        return 0;

    char *end;
    *percent = strtod(text, &end);
    bool decimal = end > text && end == text + strspn(text, "0123456789.");
    if (!decimal || !isfinite(*percent) || (*end && strcmp(end, "%") != 0))
        return FAIL(error, EINVAL, "--fail-over takes a percentage such as 10 or 2.5, not '%s'",
                    text);
    return 0;
}

static diff_function *find_format(const struct output *output, struct error *error)
{
    const char *name = output->format_name
                           ? output->format_name
                           : format_for_path(output->path ? output->path : "")->name;
    for (size_t i = 0; i < COUNT_OF(diff_formats); i++) {
        if (strcasecmp(diff_formats[i].name, name) == 0)
            return diff_formats[i].render;
    }
    error_format(error, "diff has no format '%s'; use text, json or html", name);
    return NULL;
}

struct reading {
    struct comparison *comparison;
    enum side side;
};

static void add_run(void *context, const struct profile *profile, const char *path)
{
    struct reading *reading = context;
    comparison_add_run(reading->comparison, reading->side, profile, path);
}

static int diff(struct settings *settings, struct comparison *comparison, struct error *error)
{
    struct output *output = &settings->output;
    diff_function *render = find_format(output, error);
    if (!render)
        return -EINVAL;

    int result = parse_percent(settings->fail_over, &comparison->fail_over_percent, error);
    if (result == 0)
        result = output_open(output, stdout, getpid(), error);
    for (int side = 0; result == 0 && side < SIDE_COUNT; side++) {
        const char *path = comparison->paths[side];
        struct reading reading = {comparison, side};
        result = runs_visit(path, add_run, &reading, error);
    }

    if (result < 0)
        return result;
    if (!comparison_judge(comparison))
        return FAIL(error, ENOMEM, "out of memory");
    if (settings->fail_over && !comparison->comparable)
        return FAIL(error, EINVAL,
                    "there is nothing for --fail-over to judge: no shared region, and no run time");
    output->view.one_screen = !settings->all;
    return render(comparison, &output->view, output_begin(output), error);
}

static int diff_main(int argc, char **argv)
{
    static struct settings settings;
    char *const *paths = command_parse(&diff_command, argc, argv, &settings);
    if (!paths[0] || !paths[1] || paths[2])
        return command_fail(
            &diff_command,
            "diff needs two recordings or folders, as in `sojourn diff old.sjr new.sjr`");

    struct comparison comparison = {.paths = {paths[0], paths[1]}, .counts_ready = settings.wall};
    struct error error;
    int result = diff(&settings, &comparison, &error);
    result = output_conclude(&settings.output, NULL, NULL, result, &error);

    int status = comparison.failures ? EXIT_CHECK_FAILED : 0;
    comparison_free(&comparison);
    return result < 0 ? command_fail(&diff_command, "%s", error.message) : status;
}
