/* The records that say what ran: runs, their processes, their threads and their regions. */
#pragma once

#include "model/records/breakdown.h"
#include "model/records/histogram.h"

/* One invocation of a measuring command. Merged profiles hold several. */
struct run {
    const char *command;
    const char *host;
    const char *version; /* Of Sojourn. */
    int64_t started_unix_ns;
    int64_t elapsed_ns;
    int64_t cpus; /* That the command was allowed to use. */
    int64_t exit_code;
    int64_t signal;
    int64_t rank;      /* In a parallel job, */
    int64_t ranks;     /* of this many, */
    const char *job;   /* which its launcher calls this. */
    int64_t sample_hz; /* How often wall-clock stacks were taken, on average. */
};

/* One program image: after exec, the same pid is another process. Its index is its `id`. */
struct process {
    int64_t run;
    int64_t parent; /* The process that started it, or that it replaced. */
    const char *host;
    int64_t pid;
    const char *name;
    const char *command;
    int64_t rank;
    int64_t start_ns;
    int64_t elapsed_ns;
    struct breakdown time; /* The sum over its threads. */
    const char *end;       /* One of the END_ names. */
    int64_t exit_code;
    int64_t signal;
    int64_t entered; /* Whether the library was inside it, and not just /proc outside. */
    const char *estimated;
    const char *title; /* What it has made of its command since, if anything. */

    bool gc_hook_warned; /* Not saved. Its hook has said why it missed collections. */
};

#define END_EXIT "exit"
#define END_SIGNAL "signal"
#define END_EXEC "exec"
#define END_RUNNING "running"

struct thread {
    int64_t process;
    int64_t tid; /* UNKNOWN where the record stands for several threads. */
    const char *name;
    int64_t count; /* How many threads the record stands for. */
    int64_t start_ns;
    struct breakdown time;
    const char *switch_check; /* How its regions noticed waits: "perf" or "gap". */
    const char *estimated;
};

/* A sum of processes, as in model/ops/fold.h. */
static inline bool process_is_folded(const struct process *process)
{
    return !known(process->pid);
}

#define FOLDED_MAIN_THREADS "main threads"

bool thread_is_main(const struct thread *thread, const struct process *process);

/* One call path in one thread. It comes after its parent. */
struct region {
    int64_t thread;
    int64_t parent;
    const char *name;
    int64_t calls;
    int64_t recursive_calls; /* Those of `calls` made directly inside the same region. */
    int64_t open;
    struct breakdown time;
    int64_t self_ns;
    int64_t open_ns; /* How long the call that is under way has lasted; UNKNOWN if none is. */
    /* The rest describe finished calls that were not recursive. */
    int64_t min_ns;
    int64_t mean_ns;
    int64_t max_ns;
    int64_t p50_ns;
    int64_t p90_ns;
    int64_t p99_ns;
    int64_t slowest_call; /* Counted from 1. */
    int64_t slowest_start_ns;
    struct histogram histogram;
    const char *estimated;
};

/* Such as those above an OpenMP worker's own, which are only there to give them their path. */
static inline bool region_is_unused(const struct region *region)
{
    return !region->calls && !region->open && region->time.wall_ns <= 0;
}

/* The most names in a path. */
enum {
    REGION_DEPTH_LIMIT = 1024
};

/* Adds the calls of `other`; region_finish must follow. False without memory. */
bool region_merge(struct region *sum, struct pool *pool, const struct region *other);

/* Derives the percentiles from the histogram. */
void region_finish(struct region *region);
