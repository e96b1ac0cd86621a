/* Which of Sojourn's libraries a launch preloads. */
#pragma once

#include "session/launch.h"

/* Beside the process agent, which is always there. */
enum {
    AGENT_LOCKS = 1,
    AGENT_GC = 2
};

/* Puts them after the user's own, and in place of those of a `sojourn` that runs this one. */
int agents_preload(struct launch *launch, unsigned agents, struct error *error);
