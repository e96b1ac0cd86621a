/*
 * Like with like: processes of one name, their threads whose names differ only in numbers, and
 * those processes' regions of one path.
 */
#pragma once

#include "model/profile.h"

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
    const char *name; /* With * for the numbers, where they differ. */
    int64_t first;    /* A thread. */
    int64_t count;
    bool main;
    bool estimated;
    struct breakdown time;
    struct breakdown outside; /* Of any region. */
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
    struct breakdown time; /* Of all threads. */
    struct pool pool;
};

/* With `each_thread` every group has one member. False without memory; free it either way. */
bool groups_build(struct groups *groups, const struct profile *profile, bool each_thread);
void groups_free(struct groups *groups);
