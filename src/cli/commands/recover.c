#include "base/job.h"
#include "base/text.h"
#include "cli/command.h"
#include "instruments/readers.h"
#include "session/session.h"
#include "store/recording.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

struct settings {
    const char *save_pattern;
    bool discard;

    int found;
    int status;
};

static const struct option_spec options[] = {
    {"save", 0, "FILE", "Save to FILE, not where the run would have. %p is the program's pid.",
     OPTION_TEXT, offsetof(struct settings, save_pattern)},
    {"discard", 0, NULL, "Delete what was left, without saving it.", OPTION_FLAG,
     offsetof(struct settings, discard)},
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

static int save(const struct settings *settings, struct profile *profile,
                const struct session_facts *facts, struct error *error)
{
    char wanted[PATH_MAX] = "sojourn.sjr";
    int64_t pid = profile->processes.count ? profile->processes.items[0].pid : 0;
    if (settings->save_pattern &&
        !job_expand_path(settings->save_pattern, pid, wanted, sizeof(wanted)))
        return FAIL(error, ENAMETOOLONG, "the path given to --save is too long");

    char path[PATH_MAX];
    struct destination destination = {.path = path, .if_taken = TAKEN_NUMBER};
    text_copy(path, sizeof(path), facts->save_path);
    if (settings->save_pattern || destination_check(&destination, error) < 0)
        text_copy(path, sizeof(path), wanted);
    if (recording_save(profile, &destination, error) < 0)
        return FAIL(error, EIO, "%s; nothing is lost, try --save with another place",
                    error->message);

    fputs("Saved ", stdout);
    text_print(stdout, path, INT_MAX);
    fputs(": ", stdout);
    text_print(stdout, profile->runs.items[0].command ? profile->runs.items[0].command : "",
               INT_MAX);
    puts(facts->running ? " (still running: recover again when it has ended)" : "");
    if (*facts->gone.message)
        printf("  Note: %s\n", facts->gone.message);
    return 0;
}

static void recover(const struct folder *folder, void *context)
{
    struct settings *settings = context;
    if (session_is_attended(folder))
        return;

    struct profile profile = {0};
    struct session_facts facts = {.recovering = true};
    struct error error;
    int result =
        settings->discard ? 0 : session_read(folder, &instrument_readers, &profile, &facts, &error);
    if (result == 0 && !settings->discard)
        result = save(settings, &profile, &facts, &error);

    if (result == -ENODATA || (result == 0 && !facts.running))
        folder_remove(folder);
    else if (result < 0)
        settings->status = command_fail(&recover_command, "%s", error.message);
    settings->found += result != -ENODATA;
    profile_free(&profile);
}

static int recover_main(int argc, char **argv)
{
    static struct settings settings;
    char **words = command_parse(&recover_command, argc, argv, &settings);
    if (*words)
        return command_fail(&recover_command,
                            "recover takes no argument, but got '%s'; did you mean --save?",
                            *words);
    if (settings.discard && settings.save_pattern)
        return command_fail(&recover_command, "--save and --discard contradict each other");

    folders_visit(recover, &settings);
    if (!settings.found)
        puts("Nothing to recover.");
    else if (settings.discard)
        printf("Discarded %d %s.\n", settings.found, plural(settings.found, "run", "runs"));
    return settings.status;
}
