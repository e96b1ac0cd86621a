#include "session/agents.h"

#include "linux/preload.h"
#include "session/installation.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static int preload(struct launch *launch, const char *file, struct error *error)
{
    char path[PATH_MAX];
    int result = installation_find(file, path, error);
    if (result < 0)
        return result;
    if (strpbrk(path, " :")) {
        /* LD_PRELOAD has no way to quote these, so the loader is told the folder apart. */
        if (strchr(path, ':'))
            return FAIL(error, EINVAL, "cannot preload %s: move Sojourn to a path without a colon",
                        path);
        char *name = strrchr(path, '/');
        *name++ = '\0';
        launch_append_env(launch, "LD_LIBRARY_PATH", ":", path);
        memmove(path, name, strlen(name) + 1);
    }
    launch_append_env(launch, "LD_PRELOAD", ":", path);
    return 0;
}

static void remove_inherited(struct launch *launch)
{
    const char *inherited = launch_getenv(launch, "LD_PRELOAD");
    char *setting = NULL;
    if (!inherited || asprintf(&setting, PRELOAD_SETTING "%s", inherited) < 0)
        return;

    char *theirs = strdup(setting);
    if (theirs) {
        preload_remove_ours(theirs, setting);
        launch_setenv(launch, "LD_PRELOAD", theirs + strlen(PRELOAD_SETTING));
    }
    free(theirs);
    free(setting);
}

int agents_preload(struct launch *launch, unsigned agents, struct error *error)
{
    remove_inherited(launch);
    /* By its path, so that no process searches for it, or finds another version's. */
    int result = preload(launch, "../libsojourn.so.1", error);
    if (result == 0 && agents & AGENT_LOCKS)
        return preload(launch, agents & AGENT_GC ? "libsojourn-default.so" : "libsojourn-locks.so",
                       error);
    if (result == 0)
        result = preload(launch, "libsojourn-process.so", error);
    if (result == 0 && agents)
        result = preload(launch, "libsojourn-gc.so", error);
    return result;
}
