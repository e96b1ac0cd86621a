/* The exec wrappers' side of linux/go_start.h. It is safe after vfork. */
#pragma once

#include "base/macros.h"

#include <spawn.h>

/* Go makes its system calls without libc, so no wrapper sees them. */
bool go_is_this_program(void);

struct go_launch {
    const char *program; /* NULL if it is not to be looked at. */
    bool search;
    bool spawns;
    const pid_t *pid; /* Where a spawn puts it, or NULL. */
    const posix_spawn_file_actions_t *actions;
    int (*start)(const void *context, char *const *environment);
    const void *context;
};

/* Calls `start`, with gctrace in the environment where that is safe. Gives its result and errno. */
int go_start(const struct go_launch *launch, char *const *environment);
