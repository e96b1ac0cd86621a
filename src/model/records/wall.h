/* Where threads spent their wall-clock time, on a CPU and off it, and what they waited for. */
#pragma once

#include "base/macros.h"

/* Identifier, name, and the words that follow "waiting for". */
#define CAUSES(X)                                       \
    X(DISK, "disk", "the disk")                         \
    X(NETWORK, "network", "the network")                \
    X(PIPE, "pipe", "a pipe")                           \
    X(TERMINAL, "terminal", "the terminal")             \
    X(POLL, "poll", "one of several descriptors")       \
    X(TIMER, "timer", "a timer")                        \
    X(CHILD, "child", "a child process")                \
    X(JOIN, "join", "a thread to end")                  \
    X(CONDITION, "condition", "a condition")            \
    X(FUTEX, "futex", "a futex")                        \
    X(FILE_LOCK, "file-lock", "a file lock")            \
    X(SIGNAL, "signal", "a signal")                     \
    X(STOPPED, "stopped", "a signal to continue")       \
    X(PAGE_FAULT, "page-fault", "a page from the disk") \
    X(THROTTLED, "throttled", "its cgroup's CPU quota") \
    X(GIL, "gil", "the interpreter's lock")             \
    X(MONITOR, "monitor", "a Java monitor")             \
    X(MPI, "mpi", "an MPI call")                        \
    X(BARRIER, "barrier", "a barrier")                  \
    X(OTHER, "other", "a system call")

#define CAUSE_IDENTIFIER(identifier, name, words) CAUSE_##identifier,
enum cause {
    CAUSE_NONE,
    CAUSES(CAUSE_IDENTIFIER) CAUSE_COUNT
};
#undef CAUSE_IDENTIFIER

struct cause_type {
    const char *name; /* NULL for CAUSE_NONE. */
    const char *words;
};

extern const struct cause_type cause_types[CAUSE_COUNT];

/* CAUSE_NONE for NULL; CAUSE_COUNT if there is none of that name. */
enum cause cause_named(const char *name);

/* The samples of one thread that are alike. A thread's add up to its `time`, state by state. */
struct wall_sample {
    int64_t process;
    int64_t thread;
    int64_t tid;
    const char *state;
    const char *cause;  /* NULL for plain running, and in a wait for a lock. */
    const char *object; /* What was waited on: a path, a peer, a lock's name, a command. */
    int64_t stack;
    int64_t region; /* The innermost that was open. */
    int64_t idle;   /* Whether the thread was only waiting for work. */
    int64_t count;
    int64_t wall_ns;
    const char *estimated;
    int64_t critical_ns; /* Its time on the path that set its run's elapsed time. */
};

/* What is left of a wall sample that a filter took out, so that causes stay those of the whole. */
struct unselected_time {
    int64_t thread;
    int64_t region;
    const char *state;
    const char *cause;
    int64_t idle;
    int64_t wall_ns;
};

static inline struct unselected_time wall_sample_time(const struct wall_sample *sample)
{
    return (struct unselected_time){sample->thread, sample->region, sample->state,
                                    sample->cause,  sample->idle,   sample->wall_ns};
}

/* A part of what set a run's elapsed time. The largest comes first. */
struct bottleneck {
    int64_t run;
    int64_t ns;
    int64_t process;
    int64_t thread;
    int64_t tid;
    int64_t rank; /* That of `process`, which a sum of ranks no longer has. */
    const char *state;
    const char *cause;
    const char *object;
    int64_t stack;
    int64_t with_callees; /* Whether the time is that of its function and all that this calls. */
    int64_t region;
    int64_t threads;       /* How many had a notable part in it. `thread` is one of them. */
    int64_t trail_lost;    /* It waited for another thread or process, but which was not seen. */
    const char *waiters;   /* The names of the threads that waited behind it, nearest first. */
    const char *estimated; /* Has "tid" where the step to this thread was inferred. */
};

/* For qsort: the largest first. */
int bottleneck_compare(const void *left, const void *right);

/* A stretch of a thread's life in one state. They are coarsened to keep their number bounded. */
struct interval {
    int64_t thread;
    int64_t start_ns;
    int64_t duration_ns;
    const char *state;
    const char *cause;
    const char *object;
    int64_t stack;
    int64_t idle;
    int64_t critical; /* Whether it is on the path that set the elapsed time. */
};
