/* What the process agent needs of the runtime. Each keeps errno. Promised to nobody. */
#pragma once

#include "segment/layout.h"

/* A thread that is about to be created. NULL if nothing is being measured. */
struct thread_launch {
    void *routine;
    void *argument;
    size_t stack_bytes;
    int64_t start_ns;
    struct thread_launch *next_free;
};

EXPORTED struct thread_launch *sjp_thread_launch(void *routine, void *argument, size_t stack_bytes);
EXPORTED void sjp_thread_launch_failed(struct thread_launch *launch);

/* In the new thread: opens its account, and takes `launch` back. */
EXPORTED void sjp_thread_begin(struct thread_launch *launch);

/* Closes the account, just before exit or exec. Safe in a signal handler and after vfork. */
EXPORTED void sjp_process_ending(enum segment_ending ending, int exit_code);
EXPORTED void sjp_exec_failed(void);

/* Turns the runtime off for good, without a system call: from now on any might be fatal. */
EXPORTED void sjp_fall_silent(void);

/* False if a program started now could not use the run's folder. Changes errno. */
EXPORTED bool sjp_folder_is_in_reach(void);

/* Of processes whose regions and locks cannot be kept. A negative count takes one back. */
EXPORTED void sjp_count_lost_processes(int count);

EXPORTED void sjp_child_reaped(int64_t pid, int64_t exit_code, int64_t signal,
                               int64_t family_cpu_ns);
