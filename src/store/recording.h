/*
 * A recording: an SQLite file with a table for each list of the profile. A column or table that a
 * file lacks reads as null or empty, so adding one needs no new version. Any other change does.
 * Version 1 had no tables of frames and stacks, but each stack as text.
 */
#pragma once

#include "base/destination.h"
#include "model/profile.h"

enum {
    RECORDING_VERSION = 2,
};

int recording_save(const struct profile *profile, struct destination *destination,
                   struct error *error);

/* `profile` is empty before, and after a failure. */
int recording_load(struct profile *profile, const char *path, struct error *error);
