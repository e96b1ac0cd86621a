/* The accounts of threads, from their first sight to their end. */
#pragma once

#include "runtime/runtime.h"

/* Once in a process. */
void threads_prepare(void);

/* Inside the runtime: opens the calling thread's account at `first`. NULL without space. */
struct thread_state *thread_attach(struct task_sample first, const void *routine);

/* Inside the runtime: the calling thread's account, opened now if need be. Or NULL. */
struct thread_state *thread_self(void);

/* The same, if its ledger is about to be opened. */
struct thread_state *thread_self_for_regions(void);

/* Writes every live thread's totals and name into its record. Takes no lock. */
void threads_sample_all(void);

void threads_after_fork(void);
