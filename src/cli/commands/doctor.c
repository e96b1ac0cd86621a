#include "cli/command.h"
#include "render/formats/findings.h"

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

static int doctor_main(int argc, char **argv)
{
    static struct settings settings;
    char **words = command_parse(&doctor_command, argc, argv, &settings);
    if (*words)
        return command_fail(&doctor_command, "doctor takes no argument, but got '%s'", *words);
    bool as_json = command_wants_json(&doctor_command, settings.format);

    struct json_writer *json = as_json ? &(struct json_writer){stdout} : NULL;
    findings_begin(json);
    for (size_t i = 0; i < COUNT_OF(check_tables); i++) {
        for (const struct check *check = check_tables[i]; check->name; check++)
            findings_add(json, check->name, check->run());
    }

    for (size_t i = 0; features[i].name; i++) {
        if (*features[i].missing)
            findings_add(json, features[i].name,
                         finding_of(VERDICT_OFF, "not built: %s", features[i].missing));
    }
    findings_end(json);
    return 0;
}
