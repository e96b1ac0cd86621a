/*
 * Like with like: processes of one name, their regions of one path, and their threads that do the
 * same. Those have one process title, one start function, and names that differ only in numbers.
 */
#pragma once

#include "analysis/causes.h"

struct program_group {
    const char *name;
    int64_t first; /* A process. */
    int64_t count;
    int64_t thread_groups;
    bool has_children;
    bool from_outside; /* Some were seen only through /proc. */
    struct breakdown time;
};

struct thread_group {
    int64_t program;
    /* With * for numbers that differ. The start function or the title, where only they tell. */
    const char *name;
    int64_t first; /* A thread. */
    int64_t count;
    bool main;
    bool estimated;
    struct breakdown time;
    struct breakdown outside; /* Of any region. */
    const char *start;
    const char *title; /* NULL unless the program's processes have several. */
};

/* What a summed region needs beside its `struct region`. */
struct region_spread {
    int64_t first; /* One of the regions summed. */
    int64_t threads;
    struct breakdown own; /* Less its children's. */
};

struct groups {
    const struct profile *profile;
    bool each_thread;
    ARRAY(struct program_group) programs;
    ARRAY(struct thread_group) threads;
    /* Their `thread` is an index into `programs`; with `each_thread`, into `threads`. */
    ARRAY(struct region) regions;
    ARRAY(struct region_spread) spreads;
    int64_t *program_of;      /* By the profile's process, */
    int64_t *thread_group_of; /* thread */
    int64_t *region_group_of; /* and region. */
    int64_t thread_count;
    int64_t elapsed_ns;
    struct breakdown time;       /* Of all threads. */
    struct causes *thread_sleep; /* By group, as is the next. NULL without wall samples. */
    struct causes *region_sleep;
    struct pool pool;
};

/* With `each_thread` every group has one member. False without memory; free it either way. */
bool groups_build(struct groups *groups, const struct profile *profile, bool each_thread);
void groups_free(struct groups *groups);

/* What tells a group from the others of its program, such as "main" or "worker-*". */
const char *thread_group_label(const struct groups *groups, const struct thread_group *group);
