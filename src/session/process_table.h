/* Everything that a session's folder holds, sorted by the life of a process that it belongs to. */
#pragma once

#include "base/map.h"
#include "segment/image.h"
#include "session/folder.h"
#include "session/journal.h"

/* The name of a `sojourn` that runs inside the run. */
#define OWN_NAME "sojourn"

struct program_image {
    struct segment_image image;
    bool live;
    bool owned; /* Its bytes are to be freed; else they lie in the journal. */
};

/* A process from its fork to its death, through any number of execs. */
struct life {
    int64_t pid; /* In our pid namespace if it was seen in /proc, and else in its own. */
    int64_t parent_pid;
    int64_t pid_namespace;
    int64_t twin; /* While gathering: the next with this pid and tick, in another namespace. */
    int64_t born_tick;
    int64_t born_ns;
    struct life *parent;
    bool has_children;
    ARRAY(struct program_image) images; /* In order. */
    const struct watched_process *watched;
    ARRAY(const struct watched_thread *) watched_threads;
    const struct reaped_record *reaped;
    int64_t first_process; /* In the profile, its images run from this one */
    int64_t process;       /* to this. */
};

enum pid_view {
    PID_OURS, /* As our pid namespace numbers it. */
    PID_ANY,  /* Or as its own does: a segment may mean either. */
};

/* A life in a pid namespace below ours has two. */
struct pid_use {
    struct life *life;
    int64_t earlier; /* The previous use of this pid, or UNKNOWN. */
};

struct process_table {
    struct segment_image journal;
    const struct run_record *run;
    ARRAY(struct life) lives; /* In order of birth. */
    ARRAY(struct pid_use) pid_uses;
    struct map latest_of_pid;
    struct life *root;
    int64_t unseen_children; /* Known only from their parent's wait. */
    int64_t unreadable_segments;
    bool nested;            /* A `sojourn` inside the run put its libraries in place of ours. */
    int64_t lost_processes; /* That could get no segment. */
    bool out_of_memory;
};

/* Takes over `journal`'s bytes. `folder` is optional. */
int process_table_gather(struct process_table *table, struct segment_image journal,
                         const struct folder *folder, struct error *error);

/* The life that had `pid` at `at_ns`, or NULL. */
struct life *process_table_find(const struct process_table *table, enum pid_view view, int64_t pid,
                                int64_t at_ns);

/* Whether that was its name, last that it or /proc told. */
bool life_is_named(const struct life *life, const char *name);

void process_table_free(struct process_table *table);
