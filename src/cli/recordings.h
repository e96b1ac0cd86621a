/* Reading many recordings into one profile. */
#pragma once

#include "model/profile.h"

#include <glob.h>

/* sojourn.sjr, or else each rank's sojourn.RANK.sjr. `found` is zeroed, and needs globfree. */
char *const *recordings_usual(glob_t *found);

/*
 * `paths` ends with NULL. With `may_fold`, more than fit in memory side by side are summed, as in
 * model/fold.h.
 */
int recordings_load(struct profile *profile, char *const *paths, bool may_fold,
                    struct error *error);
