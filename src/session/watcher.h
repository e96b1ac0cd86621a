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
    int64_t polls;
};

struct followed_process {
    struct watched_process *record;
    bool entered;
    int64_t ended_threads;
    int64_t due_ns; /* With a listener: of its next poll, and its CPU time at the last. */
    int64_t polled_cpu_ns;
    bool title_is_owed; /* It has run since that was read, and may never again. */
    int64_t title_due_ns;
    int64_t title_gap_ns;
    uint64_t title_hash;
    ARRAY(struct followed_thread) threads;
};

/* Told of each thread when it is first seen, and with no thread when a process may have exec'd. */
typedef void thread_listener(void *context, struct watched_process *process,
                             struct watched_thread *thread);

/* Set `journal`, and perhaps the next two, and zero the rest. */
struct watcher {
    struct segment_writer *journal;
    thread_listener *on_thread;
    void *context;
    ARRAY(struct followed_process) processes; /* The live ones. */
    struct map index_of_pid;
    struct map zombies; /* By pid, the birth of one that was last seen as a zombie. */
    ARRAY(struct watched_thread *) spare_records;
};

/* Starts following a process, if it is there and not followed yet. Gives its entry or NULL. */
struct followed_process *watcher_follow(struct watcher *watcher, int64_t pid);

/* Reads every thread once, and finds new children. With a listener, only if `all` or it is due. */
void watcher_poll(struct watcher *watcher, bool all);

/* For the listener, which polls the threads more often than we would, so that we need not. */
void watcher_update(struct watched_process *process, struct watched_thread *thread,
                    const struct task_sample *sample, bool name_too);

/* Between polls: finds what is new of one process, or among the children of one of its threads. */
void watcher_find_threads(struct watcher *watcher, int64_t pid);
void watcher_find_children(struct watcher *watcher, int64_t pid, int64_t tid);

/* Whether /proc is all that we have of some live process. */
bool watcher_has_outsiders(const struct watcher *watcher);

void watcher_free(struct watcher *watcher);
