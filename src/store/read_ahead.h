/* Reads many recordings in order, with a few threads at work on those that come next. */
#pragma once

#include "model/profile.h"

struct read_ahead;

/* NULL without memory. */
struct read_ahead *read_ahead_open(char *const *paths, size_t count);

/* As recording_load, of the next path. There must be one. */
int read_ahead_next(struct read_ahead *reader, struct profile *profile, struct error *error);

void read_ahead_close(struct read_ahead *reader);
