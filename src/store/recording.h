/*
 * A recording: an SQLite file with a table for each list of the profile. A column or table that a
 * file lacks reads as null or empty, so adding one needs no new version. Any other change does.
 * Version 1 had no tables of frames and stacks, but each stack as text.
 */
#pragma once

#include "model/profile.h"
#include "store/destination.h"

#define RECORDING_MAGIC "SQLite format 3"

enum {
    RECORDING_APPLICATION_ID = 0x536a5263, /* "SjRc" */
    RECORDING_VERSION = 2,
    RECORDING_APPLICATION_ID_AT = 68,
};

/* Whether it ends in .sjr. */
bool recording_is_named(const char *path);

int recording_save(const struct profile *profile, struct destination *destination,
                   struct error *error);

/* `profile` is empty before, and after a failure. */
int recording_load(struct profile *profile, const char *path, struct error *error);
