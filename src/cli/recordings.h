/* Reading many recordings into one profile. */
#pragma once

#include "model/profile.h"

/*
 * `paths` ends with NULL. With none, it reads sojourn.sjr, or else each rank's sojourn.RANK.sjr.
 * With `may_fold`, more than fit in memory side by side are summed, as in model/fold.h.
 */
int recordings_load(struct profile *profile, char *const *paths, bool may_fold,
                    struct error *error);
