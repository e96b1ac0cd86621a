/*
 * A recording: an SQLite file with a table for each list of the profile. A column or table that a
 * file lacks reads as null or empty, so adding one needs no new version. Any other change does.
 * Version 1 had no tables of frames and stacks, but each stack as text.
 */
#pragma once

#include "model/profile.h"

enum {
    RECORDING_APPLICATION_ID = 0x536a5263, /* "SjRc" */
    RECORDING_VERSION = 2,
};

/* Whether recording_save could write there, as far as can be told beforehand. */
int recording_check_path(const char *path, struct error *error);

/* Replaces the file in one step, or not at all. With `keep_old` the previous one becomes PATH.old.
 */
int recording_save(const struct profile *profile, const char *path, bool keep_old,
                   struct error *error);

/* `profile` is empty before, and after a failure. */
int recording_load(struct profile *profile, const char *path, struct error *error);
