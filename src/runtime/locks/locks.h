/*
 * User-space locks: what the lock agent and sj_lock_* need of the runtime. Each call keeps errno.
 *
 * Every thread has a stack of the locks that it holds and where it took them. Only it writes there,
 * so an uncontended lock touches nothing shared and reads no clock. A thread that must wait reads
 * the holder's stack. An entry is written before the attempt and outlives the release, so it can
 * be found however the two threads interleave; `depth` says which entries are held.
 *
 * A wait goes: sjp_lock_wait_begin, the real blocking call, sjp_lock_wait_end. Lookups belong in
 * the first, where the thread would be waiting anyway. The second runs with the program's lock
 * held, so it only adds to counters, and leaves anything dear to the release.
 */
#pragma once

#include "runtime/stacks/unwind.h"
#include "segment/locks.h"

enum {
    HELD_LIMIT = 32, /* Past this the oldest is forgotten. */
};

struct held_lock {
    _Alignas(SEGMENT_LINE_BYTES) uintptr_t address;
    /* Unless 0, the release needs attention: see holder_stacks.c. */
    int64_t wanted_ns;
    uintptr_t outer_sp; /* That of the site's last frame. */
    struct lock_site site;
    int64_t since_ns; /* Only while hold times are wanted. */
    uint64_t path;    /* Only of a doubtful or watched site: a hash of its whole stack. */
    /* While hold times are wanted: where the site was read, unless `inner_sp` is 0. */
    uintptr_t inner_sp;
    uint32_t slots[SITE_FRAMES - 1];
};

/* The part of a thread's state that the agent's fast paths use. */
struct lock_stack {
    uint32_t depth;
    uint32_t fast_limit; /* HELD_LIMIT, or 0 while every call needs attention. */
    bool checks_errors;
    bool times_holds;
    uintptr_t watched_pc; /* A call that needs attention. */
    int64_t task_ns;      /* Spent on OpenMP tasks at barriers. */
    /* It was last time, so its next attempt is timed: a failed one is much of a short spin. */
    uintptr_t busy_spinlock;
    /* Waiters read it, so it is kept off the line that every release writes. */
    _Alignas(SEGMENT_LINE_BYTES) int32_t tid;
    struct held_lock held[HELD_LIMIT];
};

/* NULL until sjp_lock_attach. */
extern EXPORTED __thread struct lock_stack *sjp_lock_stack
    __attribute__((tls_model("initial-exec")));

/* Says that the agent is here, so that having no waits means having had none. */
EXPORTED void sjp_locks_enable(void);

/* Says that some code now locks past the agent, so that `spin` and `lock` are no longer known. */
EXPORTED void sjp_locks_bypassed(void);

/* NULL if this call is not to be measured. */
EXPORTED struct lock_stack *sjp_lock_attach(void);

/* Before an attempt. */
EXPORTED void sjp_lock_intend(uintptr_t address, const struct call_frame *caller);

/* After one that succeeded. */
EXPORTED void sjp_lock_taken(uintptr_t address, const struct call_frame *caller);

struct lock_release {
    uintptr_t address;
    enum lock_family family;
    bool resumes;  /* As a wait on a condition variable does. */
    bool was_held; /* Set by sjp_lock_releasing, as is the rest. */
    int64_t held_ns;
    struct held_lock hold; /* If its `wanted_ns` is not 0, or `held_ns` is known. */
};

/* Before and after a release. */
EXPORTED void sjp_lock_releasing(struct lock_release *release);
EXPORTED void sjp_lock_released(const struct lock_release *release,
                                const struct call_frame *caller);

/* After a wait on a condition variable, which gave up the lock meanwhile. */
EXPORTED void sjp_lock_resumed(uintptr_t address);

EXPORTED bool sjp_lock_is_held(uintptr_t address);

struct lock_attempt {
    uintptr_t address;
    enum lock_family family;
    bool may_spin; /* For longer than a system call takes, and then sleep. */
    bool timed;
    int32_t owner;    /* The holder's tid, if the lock knows it. */
    int64_t readers;  /* For sjp_lock_wait_end. */
    uintptr_t body;   /* If not 0, the function whose last act the call was, and so has no frame. */
    int64_t start_ns; /* 0 for now. Once it has begun, 0 if the wait is not being recorded. */

    struct lock_entry *entry;
    int64_t forks;
    int64_t cpu_ns;      /* UNKNOWN if its split is to be estimated. */
    int64_t prepared_ns; /* When the real wait began, if that is known. */
    int64_t queued_ns;   /* For a CPU before then, as far as it will not be settled later. */
    int64_t sleeps;
};

enum lock_outcome {
    OUTCOME_TAKEN,
    OUTCOME_GAVE_UP,
    OUTCOME_REFUSED, /* An error, and no wait at all. */
};

EXPORTED void sjp_lock_wait_begin(struct lock_attempt *attempt, const struct call_frame *caller);
EXPORTED void sjp_lock_wait_end(const struct lock_attempt *attempt, enum lock_outcome outcome);

/* Around work that a thread does while it is at a barrier, which is taken off the wait. */
EXPORTED void sjp_lock_wait_pause(const struct lock_attempt *attempt);
EXPORTED void sjp_lock_wait_resume(struct lock_attempt *attempt, int64_t worked_ns);

struct team_arrival {
    int64_t at_ns; /* Less the thread's `task_ns` as it was then. */
    const struct lock_stack *stack;
};

/* The waits that have just ended a parallel section, whose code begins at `body`. */
EXPORTED void sjp_lock_team_waited(uintptr_t body, const struct team_arrival *arrivals,
                                   size_t count);
EXPORTED void sjp_lock_barrier_skipped(void);

EXPORTED void sjp_lock_error(uintptr_t address, enum lock_family family,
                             enum lock_activity activity, const struct call_frame *caller);

/* With no `caller`, the lock was destroyed. */
EXPORTED void sjp_lock_created(uintptr_t address, const struct call_frame *caller);

EXPORTED void sjp_lock_code_unloaded(void);
