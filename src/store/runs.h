/* A recording, or a folder of repeated runs. */
#pragma once

#include "model/profile.h"

typedef void run_visitor(void *context, const struct profile *profile, const char *path);

/*
 * Visits each run. In a folder every *.sjr is one, except that the ranks of a job are merged: each
 * rank's earliest recording belongs to the first run, its next to the second, and so on.
 */
int runs_visit(const char *path, run_visitor *visit, void *context, struct error *error);
