/*
 * Follows a tree of processes through /proc, into the journal. This is all that is known of a
 * program that the library cannot enter, and the last that is known of one that is killed.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "segment/writer.h"
#include "session/journal.h"

struct followed_thread {
    struct watched_thread *record;
    int64_t looks;
};

struct followed_process {
    struct watched_process *record;
    bool entered;
    int64_t ended_threads;
    ARRAY(struct followed_thread) threads;
};

/* Set `journal` and zero the rest. */
struct watcher {
    struct segment_writer *journal;
    ARRAY(struct followed_process) processes; /* The live ones. */
    struct map index_of_pid;
    struct map zombies; /* By pid, the birth of one that was last seen as a zombie. */
    ARRAY(struct watched_thread *) spare_records;
};

/* Starts following a process, if it is there and not followed yet. Gives its entry or NULL. */
struct followed_process *watcher_follow(struct watcher *watcher, int64_t pid);

/* Looks at every thread once, and finds new children. */
void watcher_look(struct watcher *watcher);

/* Whether /proc is all that we have of some live process. */
bool watcher_has_outsiders(const struct watcher *watcher);

void watcher_free(struct watcher *watcher);
