#include "base/text.h"
#include "cli/command.h"
#include "instruments/readers.h"
#include "session/recovery.h"

static const struct option_spec options[] = {
    {"save", 0, "FILE", "Save to FILE, not where the run would have. %p is the program's pid.",
     OPTION_TEXT, offsetof(struct recovery, save_pattern)},
    {"discard", 0, NULL, "Delete what was left, without saving it.", OPTION_FLAG,
     offsetof(struct recovery, discard)},
    {0},
};

static int recover_main(int argc, char **argv);

const struct command recover_command = {
    .name = "recover",
    .summary = "Save what a killed sojourn left behind",
    .usage = "[OPTION...]",
    .description =
        "If sojourn is killed, or cannot write its recording, the measurements stay in shared "
        "memory until the machine restarts. This saves each such run of yours and frees the "
        "memory.\n"
        "No file is overwritten: a number is added to a name that is taken.",
    .options = options,
    .examples = "sojourn recover\nsojourn recover --save ~/rescued.sjr",
    .main = recover_main,
};

static int recover_main(int argc, char **argv)
{
    static struct recovery settings = {&instrument_readers};
    char **words = command_parse(&recover_command, argc, argv, &settings);
    if (*words)
        return command_fail(&recover_command,
                            "recover takes no argument, but got '%s'; did you mean --save?",
                            *words);
    if (settings.discard && settings.save_pattern)
        return command_fail(&recover_command, "--save and --discard contradict each other");

    recovery_run(&settings);
    if (!settings.found)
        puts("Nothing to recover.");
    else if (settings.discard)
        printf("Discarded %d %s.\n", settings.found, plural(settings.found, "run", "runs"));
    return settings.failed ? EXIT_BAD_INPUT : 0;
}
