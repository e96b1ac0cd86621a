/*
 * The runtime: what libsojourn keeps inside a measured process.
 *
 * The process is DORMANT until something needs measuring, then RUNNING with a segment, or OFF for
 * good. A forked child is DORMANT again, so one that only execs pays for nothing.
 *
 * Each thread writes only its own records, without locks. What threads share (names, the segment's
 * end, private memory) is changed under the one lock, and published so that it can be read without.
 * Private memory is never freed, so no reader can be left with a stale pointer.
 *
 * Work in the runtime is bracketed by runtime_enter and runtime_leave, which keep errno and turn
 * away a signal handler that interrupts it. The lock is taken only inside that bracket, or in a
 * region's fast path, which keeps handlers out by clearing `local.fast`.
 */
#pragma once

#include "runtime/counters/counters.h"
#include "runtime/gc/ledger.h"
#include "runtime/ledger.h"
#include "runtime/regions/timeline.h"
#include "runtime/regions/tree.h"
#include "segment/writer.h"

#include <errno.h>

enum runtime_phase {
    RUNTIME_DORMANT,
    RUNTIME_RUNNING,
    RUNTIME_OFF
};

struct thread_state {
    struct tree tree;
    struct thread_record *record;
    struct timeline timeline;
    struct ledger ledger;
    bool may_be_fast;
    bool live;
    int exit_rounds;
    int64_t tid;
    int64_t resets_seen;
    struct gc_ledger gc;
    const void *routine;
    struct thread_events *events;    /* NULL until a region of this thread has counters. */
    struct mpi_thread *mpi;          /* NULL until it calls MPI. */
    struct thread_state *next;       /* Of all that there have been. */
    struct thread_state *next_spare; /* Of those that later threads may take over. */
};

struct runtime {
    int phase;
    int lock;
    bool silenced; /* OFF because a seccomp filter could punish any system call. */
    int64_t pid;
    /* A word that fork clears, which catches children made without the atfork handlers. */
    const int *unforked;
    int64_t forked_ns;
    bool locks_bypassed; /* See sjp_locks_bypassed. Waits are then not booked in the ledger. */
    struct thread_state *threads;
    int64_t ended_threads;
    struct thread_state *spare_threads;
    int64_t region_count;
    int64_t timeline_slots;
    int64_t reset_at;
    int64_t resets;
    struct segment_writer segment;
};

extern struct runtime runtime;

struct runtime_local {
    /* `self` while the fast paths may run. They clear it as they work, which marks them busy. */
    struct thread_state *fast;
    struct thread_state *self;
    bool busy;
    bool exited;
    bool on_own_stack;
    bool has_descriptor;     /* It is inside sjp_with_descriptor. */
    int64_t helper_ended_ns; /* Unless 0, a helper thread had to open the last file. */
    int saved_errno;
};

/* initial-exec: other models call into the loader, which may allocate. */
extern __thread struct runtime_local local __attribute__((tls_model("initial-exec")));

/* Keeps the compiler from moving stores across it, as a signal handler would notice. */
#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* Starts the runtime if need be. -EBUSY if the thread is in it already, -ENODEV if it is off. */
int runtime_enter(void);
void runtime_leave(void);

/* The two halves of runtime_enter. The first is false if the thread is in the runtime already. */
bool runtime_begin_work(void);
void runtime_start(void);

/* Whether the process is under a `sojourn` that has a folder. */
bool runtime_has_session(void);

/* What a public call returns when runtime_enter refuses it. */
int runtime_refusal(int result);

/* The same for a call that gives figures, whose zeros must not pass for a measurement. */
static inline int runtime_query_refusal(int result)
{
    return LOAD(runtime.silenced) ? -EPERM : runtime_refusal(result);
}

static inline bool runtime_is_off(void)
{
    return LOAD(runtime.phase) == RUNTIME_OFF;
}

/* Whether a fork has passed that the runtime has not dealt with. */
static inline bool runtime_was_forked(void)
{
    const int *unforked = LOAD(runtime.unforked);
    return unforked && !LOAD(*unforked);
}

/* Whether it is a child without a segment, and so young that it should get none if it execs. */
bool runtime_is_brief_fork(void);

void runtime_lock(void);
void runtime_unlock(void);

/* Under the lock: zeroed private memory on a cache line of its own, or NULL with a drop counted. */
void *runtime_allocate(size_t size);

/* These take the lock, for runtime_allocate and for segment_append. */
void *runtime_obtain(size_t size);
void *runtime_append(size_t size);

void runtime_count_drop(enum segment_drop drop);

/* For the child of a fork, in which another thread may have been allocating. */
void runtime_forget_memory(void);
