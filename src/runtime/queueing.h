/*
 * The calling thread's time in the run queue, for the start and the end of its account. Reading it
 * takes a file of /proc, and perhaps a helper thread, which is much of a brief thread's life. So it
 * is not read if the counts of context switches already tell.
 */
#pragma once

#include "linux/task.h"

/* UNKNOWN if they cannot be read. */
struct switch_counts {
    int64_t sleeps;
    int64_t all;
};

struct switch_counts queueing_switches(void);

/* Keeps a figure that has just been read. `before` is from before that. */
void queueing_note(int64_t ready_ns, struct switch_counts before);

int64_t queueing_ready_ns(void);

/* As task_sample_self. `born_ns` is when the thread was created, or UNKNOWN. */
struct task_sample queueing_sample(int64_t born_ns);

/* In the child of a fork, whose counts begin again. */
void queueing_forget(void);
