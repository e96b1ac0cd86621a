/* What the kernel tells of a thread. Safe inside a measured program, but may change errno. */
#pragma once

#include "base/macros.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/types.h>

enum {
    TASK_NAME_BYTES = 16
};

/* A thread's totals since its birth, as of `at_ns`. Either total may be UNKNOWN. */
struct task_sample {
    int64_t at_ns;
    int64_t cpu_ns;
    int64_t ready_ns;
};

struct task_status {
    char name[TASK_NAME_BYTES];
    char state;
    bool only_forked; /* It has made no exec. */
    int64_t parent_pid;
    int64_t threads;
    int64_t cpu_ticks;
    int64_t system_ticks;   /* In the kernel, with the children that it has waited for. */
    int64_t children_ticks; /* All the CPU time of those. */
    int64_t born_tick;      /* With the pid, tells a process from a later one of the same number. */
};

struct task_path {
    char text[96];
};

/* /proc/PID/task/TID/FILE. A pid of 0 is this process, a tid of 0 the whole process. */
struct task_path task_path(int64_t pid, int64_t tid, const char *file);

/* The calling thread's wait for a CPU so far, or UNKNOWN. */
int64_t task_own_ready_ns(void);

struct task_sample task_sample_self(void);

/*
 * False if the thread is gone. For a thread that runs in another process the CPU time can be a
 * scheduler tick old.
 */
bool task_sample(int64_t pid, int64_t tid, struct task_sample *sample);

/* Sets the totals from the text of that file, and gives how many turns on a CPU it has had. */
int64_t task_parse_schedstat(const char *text, struct task_sample *sample);

bool task_status(int64_t pid, struct task_status *status);

/* The same of one thread, which saves the kernel from adding up them all. */
bool task_thread_status(int64_t pid, int64_t tid, struct task_status *status);

/* How often a thread has left a CPU to wait, and how often it was preempted. */
struct task_switches {
    int64_t voluntary;
    int64_t involuntary;
};

struct task_switches task_switches(int64_t pid, int64_t tid);

/* A process lives on while threads outlast its first. */
static inline bool task_has_ended(const struct task_status *status)
{
    return status->state == 'Z' && status->threads <= 1;
}

/* The length of the ticks in which /proc counts. */
int64_t task_tick_ns(void);

/* The pid of a thread's process, or UNKNOWN. */
int64_t task_process_of(int64_t tid);

/* Whether a process has a handler for a signal. */
bool task_catches(int64_t pid, int signal);

/* The next entry of an open folder "task" or "fd", which may be NULL. UNKNOWN closes it. */
int64_t task_next_number(DIR *folder);

/* The same for the children of a thread, from its open file "children". */
int64_t task_next_child(FILE *list);

/* The id given out last, from /proc/loadavg or ns_last_pid, which the caller keeps open. Or
 * UNKNOWN. */
int64_t task_last_pid(int descriptor);

/* How many this process is under. */
int64_t task_seccomp_filters(void);

/* The id by which a thread knows itself: another than `tid` in a pid namespace below ours. */
int64_t task_own_id(int64_t pid, int64_t tid);

/*
 * A number for the pid namespace in which a process has `own_pid`, or 0. Sandboxes that start
 * together give out the same low pids in the same tick; for a high one it is not worth asking.
 */
int64_t task_pid_namespace(int64_t pid, int64_t own_pid);

static inline bool task_namespaces_differ(int64_t a, int64_t b)
{
    return a && b && a != b;
}

/* The CPU time of all the threads that a process has had, also as a zombie. Or UNKNOWN. */
int64_t task_process_cpu_ns(int64_t pid);

/*
 * When a thread was born, on the monotonic clock. The kernel gives only the 10 ms tick; within it
 * this is the latest instant that leaves room for the time in `sample`.
 */
int64_t task_birth_ns(int64_t born_tick, const struct task_sample *sample);

/* How many CPUs a thread may use, or UNKNOWN. A tid of 0 is the caller. */
int64_t task_allowed_cpus(int64_t tid);

/* A thread's name. Leaves `name` alone if the thread is gone. */
bool task_name(int64_t pid, int64_t tid, char name[TASK_NAME_BYTES]);

/* A process's arguments, each ended by NUL. Gives their size; not positive if it has none. */
ssize_t task_command(int64_t pid, char *words, size_t size);

/*
 * A variable that a process was started with, for the caller to free, or NULL. False if it shows no
 * environment at all.
 */
bool task_getenv(int64_t pid, const char *name, char **value);

/* User and system time together. */
static inline int64_t task_usage_cpu_ns(const struct rusage *usage)
{
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * NS_PER_S +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * NS_PER_US;
}
