/* GC logs on disk. */
#pragma once

#include "model/profile.h"

/*
 * Fills an empty profile from the logs at `paths`, which NULL ends. The files of a rotated log may
 * come in any order. Fails if they hold no collection. `word_bytes` is for Poplog's lines.
 */
int gc_read_logs(char *const *paths, int64_t word_bytes, struct profile *profile,
                 struct error *error);
