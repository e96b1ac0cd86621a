/* Reading many recordings into one profile. */
#pragma once

#include "model/ops/filter.h"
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

/*
 * Works out what only all the ranks together tell, then filters and sorts for `view`. The view may
 * come to refer to `whole`, an empty profile for the caller to free.
 */
int recordings_analyse(struct profile *profile, struct profile *whole, const struct filter *filter,
                       struct view *view, struct error *error);
