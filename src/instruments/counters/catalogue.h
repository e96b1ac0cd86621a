/* Which events this machine has, and whether this user can open them. */
#pragma once

#include "base/error.h"
#include "model/records/catalogue.h"

/*
 * `pattern` is a part of a name, a wildcard or a kind. Empty is for all but tracepoints. Gives
 * -ENOENT if nothing matches.
 */
int catalogue_search(struct catalogue *catalogue, const char *pattern, struct error *error);

/* What a list of events resolves to. Opens nothing. */
int catalogue_encode(struct catalogue *catalogue, const char *text, struct error *error);
