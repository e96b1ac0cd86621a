/* Which events this machine has, and whether this user can open them. */
#pragma once

#include "base/error.h"
#include "model/records/event_listing.h"

/*
 * `pattern` is a part of a name, a wildcard or a kind. Empty is for all but tracepoints. Gives
 * -ENOENT if nothing matches.
 */
int event_listing_search(struct event_listing *listing, const char *pattern, struct error *error);

/* What a list of events resolves to. Opens nothing. */
int event_listing_encode(struct event_listing *listing, const char *text, struct error *error);
