/*
 * Stops a process at the end of its exec, before the new program's first instruction. ptrace is
 * used only from just before that call until go_hold_release.
 */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

/* With `spawns` it is the thread's next child that will exec. */
bool go_hold_begin(pid_t tid, bool spawns);

/*
 * Returns the process that now stands at the start of its program. Or 0, with nothing held, if the
 * exec fails or does not come. `returned`, unless negative, becomes readable if the call returns.
 */
pid_t go_hold_await(pid_t tid, int returned);

void go_hold_release(pid_t pid);

/* While nothing is meant to be held: lets go of a child whose parent was killed as it spawned. */
void go_hold_release_stray(void);
