#include "base/check.h"
#include "base/text.h"
#include "cli/command.h"
#include "render/formats/json_writer.h"
#include "render/text/style.h"

#include <sys/utsname.h>

enum {
    VERDICT_WIDTH = 8,
    NAME_WIDTH = 20,
    DETAIL_COLUMN = VERDICT_WIDTH + NAME_WIDTH + 1,
    LEAST_DETAIL_WIDTH = 20
};

static const struct check *const check_tables[] = {
    run_checks, wall_checks, counter_checks, lock_checks, sampling_checks, meter_checks,
};

/* The optional parts, and for each that this build lacks, why. */
static const struct {
    const char *name;
    const char *missing;
} features[] = {
#include "features.inc"
    {0},
};

static const char *const verdict_names[] = {"ok", "limited", "off"};

struct settings {
    const char *format;
};

static const struct option_spec options[] = {
    {"format", 0, "FORMAT", "text or json.", OPTION_TEXT, offsetof(struct settings, format)},
    {0},
};

static int doctor_main(int argc, char **argv);

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Say what works on this machine, and how to enable the rest",
    .usage = "[OPTION...]",
    .description = "Tries each thing that Sojourn relies on, as this user, and changes nothing. "
                   "It briefly runs the python3, ruby, node and java that are on PATH.",
    .options = options,
    .examples = "sojourn doctor",
    .main = doctor_main,
};

/* As JSON if there is a writer. */
static void tell(struct json_writer *json, const char *name, struct finding finding)
{
    if (json) {
        json_end_line(json);
        json_open(json, NULL, '{');
        json_put_text(json, "name", name);
        json_put_text(json, "verdict", verdict_names[finding.verdict]);
        json_put_text(json, "detail", finding.detail);
        json_close(json, '}');
        return;
    }

    static const enum state colours[] = {STATE_RUN, STATE_SPIN, STATE_LOCK};
    struct style style = style_for_stream(stdout);
    style_print_state_colour(stdout, &style, colours[finding.verdict]);
    printf("%-*s%s%-*s ", VERDICT_WIDTH, verdict_names[finding.verdict], style_plain(&style),
           NAME_WIDTH, name);
    text_print_wrapped(stdout, finding.detail, DETAIL_COLUMN,
                       style.width ? (int)max64(style.width, DETAIL_COLUMN + LEAST_DETAIL_WIDTH)
                                   : INT32_MAX);
}

static int doctor_main(int argc, char **argv)
{
    static struct settings settings;
    char **words = command_parse(&doctor_command, argc, argv, &settings);
    if (*words)
        return command_fail(&doctor_command, "doctor takes no argument, but got '%s'", *words);
    bool as_json = command_wants_json(&doctor_command, settings.format);

    struct json_writer *json = as_json ? &(struct json_writer){stdout} : NULL;
    struct utsname system = {0};
    uname(&system);
    if (json)
        json_open(json, NULL, '[');
    else
        printf("sojourn " SOJOURN_VERSION " on Linux %s, %s\n\n", system.release, system.machine);
    for (size_t i = 0; i < COUNT_OF(check_tables); i++) {
        for (const struct check *check = check_tables[i]; check->name; check++)
            tell(json, check->name, check->run());
    }

    for (size_t i = 0; features[i].name; i++) {
        if (*features[i].missing)
            tell(json, features[i].name,
                 finding_of(VERDICT_OFF, "not built: %s", features[i].missing));
    }
    if (json)
        puts("]");
    return 0;
}
