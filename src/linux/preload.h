/*
 * Whether a program can take our preloaded libraries. One that cannot would complain on its stderr
 * or refuse to start, so it is run without them. Uses no heap; may change errno.
 */
#pragma once

#include "base/macros.h"

#define PRELOAD_SETTING "LD_PRELOAD="

enum {
    PRELOAD_PATH_BYTES = 512
};

/* The file that execvp would run for a name without a slash. */
bool preload_search_path(const char *name, char path[PRELOAD_PATH_BYTES]);

/*
 * `setting` is the whole "LD_PRELOAD=..." entry. False for a program of another architecture or C
 * library, and if this user, in this root, cannot read the libraries. `search` means through PATH.
 */
bool preload_suits(const char *setting, const char *program, bool search);

/* Copies `setting` without Sojourn's libraries; `to` is as long as it. */
void preload_remove_ours(char *to, const char *setting);
