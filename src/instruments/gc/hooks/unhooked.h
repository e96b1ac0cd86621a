/*
 * Finds runtimes that no hook could reach, because they are linked into a program that is static or
 * does not export them. Such a program's file is searched for text that only the collector has.
 */
#pragma once

#include "model/profile.h"
#include "session/watcher.h"

/* Zero it. */
struct unhooked {
    struct map noted;
    ARRAY(struct noted_program) programs;
    struct pool pool;
};

/* Before it runs, as it may be too brief for the watcher. */
void unhooked_note_command(struct unhooked *unhooked, int64_t pid, const char *program);

/* Notes what each live process runs. */
void unhooked_note(struct unhooked *unhooked, const struct watcher *watcher);

/* Once `profile` has the hooks' own findings. */
void unhooked_warn(const struct unhooked *unhooked, struct profile *profile);

void unhooked_free(struct unhooked *unhooked);
