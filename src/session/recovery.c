#include "session/recovery.h"

#include "base/job.h"
#include "base/text.h"
#include "session/session.h"
#include "store/recording.h"

#include <errno.h>
#include <limits.h>

static int save(const struct recovery *recovery, struct profile *profile,
                const struct session_facts *facts, struct error *error)
{
    char wanted[PATH_MAX] = "sojourn.sjr";
    int64_t pid = profile->processes.count ? profile->processes.items[0].pid : 0;
    if (recovery->save_pattern &&
        !job_expand_path(recovery->save_pattern, pid, wanted, sizeof(wanted)))
        return FAIL(error, ENAMETOOLONG, "the path given to --save is too long");

    char path[PATH_MAX];
    struct destination destination = {.path = path, .if_taken = TAKEN_NUMBER};
    text_copy(path, sizeof(path), facts->save_path);
    if (recovery->save_pattern || destination_check(&destination, error) < 0)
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
    struct recovery *recovery = context;
    if (session_is_attended(folder))
        return;

    struct profile profile = {0};
    struct session_facts facts = {.recovering = true};
    struct error error;
    int result =
        recovery->discard ? 0 : session_read(folder, recovery->readers, &profile, &facts, &error);
    if (result == 0 && !recovery->discard)
        result = save(recovery, &profile, &facts, &error);

    if (result == -ENODATA || (result == 0 && !facts.running))
        folder_remove(folder);
    else if (result < 0)
        complain("%s", error.message);
    recovery->failed += result < 0 && result != -ENODATA;
    recovery->found += result != -ENODATA;
    profile_free(&profile);
}

void recovery_run(struct recovery *recovery)
{
    folders_visit(recover, recovery);
}
