/* Reading many recordings into one profile. */
#pragma once

#include "session/output.h"

#include <glob.h>

/* The newer of sojourn.sjr and the ranks' sojourn.RANK.sjr. Zero `found`; it needs globfree. */
char *const *recordings_usual(glob_t *found);

/*
 * Reads what `output` needs of `paths`, which ends with NULL. More than fit in memory side by side
 * are summed, as in model/ops/fold.h, unless each thread is to be shown.
 */
int recordings_load(struct profile *profile, char *const *paths, const struct output *output,
                    struct error *error);
