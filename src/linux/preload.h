/*
 * Whether a program can take our preloaded libraries. One that cannot would complain on its stderr
 * or refuse to start, so it is run without them. May change errno.
 *
 * A `setting` is the whole "LD_PRELOAD=..." entry. Only preload_withdraw uses the heap.
 */
#pragma once

#include "base/macros.h"

#define PRELOAD_SETTING "LD_PRELOAD="

enum {
    PRELOAD_PATH_BYTES = 512
};

/* At the start, before any chroot: programs with this process's loader need no closer look. */
void preload_note_loader(void);

/* The one that the loader would obey, if that has our libraries; or NULL. */
const char *preload_find_setting(char *const *environment);

/* The file that execvp would run: `name` if it has a slash, or else `path`. NULL if none. */
const char *preload_search_path(const char *name, char path[PRELOAD_PATH_BYTES]);

/* Whether this user, in this root, can read the libraries. */
bool preload_is_readable(const char *setting);

/*
 * False for a program that is static, has ThreadSanitizer, or is of another architecture, another
 * C library or an older glibc. `search` means through PATH. Takes 3 KB of stack.
 */
bool preload_suits(const char *setting, const char *program, bool search);

/* Copies `setting` without Sojourn's libraries; `to` is as long as it. */
void preload_remove_ours(char *to, const char *setting);

/* Takes them out of an environment. */
void preload_withdraw(char **environment);
