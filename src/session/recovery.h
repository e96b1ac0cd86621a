/* Saving the runs that a killed `sojourn` left in their folders. */
#pragma once

#include "session/assemble.h"

/* Set the first three, and zero the rest. */
struct recovery {
    const struct readers *readers;
    const char *save_pattern; /* NULL to save each where its run would have. */
    bool discard;

    int found;
    int failed;
};

/* Says on stdout what it saves, and on stderr what it cannot. */
void recovery_run(struct recovery *recovery);
