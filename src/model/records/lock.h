/* What is known of locks, in user space and in the kernel. */
#pragma once

#include "model/records/histogram.h"

#define SPACE_USER "user"
#define SPACE_KERNEL "kernel"

enum lock_class {
    LOCK_CONTENTION,
    LOCK_IMBALANCE, /* A wait for other threads to arrive, which is never ranked as a lock. */
    LOCK_HOLD,
    LOCK_ERROR,
};

/*
 * A contended acquisition is one event: a block if it slept, else a spin. The position is the
 * number that `lockstat -e` takes, so new events go at the end.
 */
#define LOCK_EVENTS(X)                                                      \
    X(ADAPTIVE_SPIN, "adaptive-spin", CONTENTION, "Adaptive mutex spin")    \
    X(ADAPTIVE_BLOCK, "adaptive-block", CONTENTION, "Adaptive mutex block") \
    X(SPIN_SPIN, "spin-spin", CONTENTION, "Spin lock spin")                 \
    X(RW_SPIN, "rw-spin", CONTENTION, "R/W lock spin")                      \
    X(RW_BLOCK, "rw-block", CONTENTION, "R/W lock block")                   \
    X(BARRIER_WAIT, "barrier-wait", IMBALANCE, "Barrier wait")              \
    X(ADAPTIVE_HOLD, "adaptive-hold", HOLD, "Adaptive mutex hold")          \
    X(SPIN_HOLD, "spin-hold", HOLD, "Spin lock hold")                       \
    X(RW_HOLD, "rw-hold", HOLD, "R/W lock hold")                            \
    X(RELOCK, "error-relock", ERROR, "Lock taken again by its holder")      \
    X(FOREIGN_UNLOCK, "error-unlock", ERROR, "Lock released by a thread that did not hold it")

#define LOCK_EVENT_IDENTIFIER(identifier, name, class, title) EVENT_##identifier,
enum lock_event {
    LOCK_EVENTS(LOCK_EVENT_IDENTIFIER) EVENT_COUNT
};
#undef LOCK_EVENT_IDENTIFIER

struct lock_event_type {
    const char *name;
    enum lock_class class;
    const char *title;
};

extern const struct lock_event_type lock_event_types[EVENT_COUNT];

/* EVENT_COUNT if there is none of that name, as in a recording from a later release. */
enum lock_event lock_event_named(const char *name);

/* The events of a class, as a set with bit `1 << event` for each. */
uint32_t lock_events_of(enum lock_class class);

#define ACCESS_READ "read"
#define ACCESS_WRITE "write"

/* Events of one kind on one lock, from one call site. */
struct lock {
    int64_t process; /* UNKNOWN for the whole system. */
    const char *space;
    const char *event;
    const char *access; /* Of a R/W lock, one of the ACCESS_ names. */
    const char *lock;
    const char *address; /* "0x..." */
    /* Call sites, as in model/records/call_site.h. */
    const char *caller;
    const char *holder;
    int64_t stack;        /* It begins with the caller. */
    int64_t holder_stack; /* Sampled. It begins with the holder. */
    int64_t region;
    int64_t count;
    int64_t total_ns; /* Waited or held. UNKNOWN for errors. */
    int64_t max_ns;
    /* A wait's parts add up to `total_ns`: on a CPU, and off it. */
    int64_t spin_ns;
    int64_t block_ns;
    int64_t ready_ns; /* In the kernel: preempted while spinning, which is no part of the total. */
    /* For read access: how many readers had the lock once it was got, summed over the events. */
    int64_t readers;
    struct histogram histogram; /* Of single events. A point for each power of two will do. */
    const char *estimated;
};

/* Whether it is time waited for a lock, as against a hold, a barrier or an error. */
bool lock_is_contention(const struct lock *lock);

/* Whether the parts of its time are estimates. */
bool lock_split_is_estimated(const struct lock *lock);

/* One event, kept by `lockstat -T`. */
struct lock_trace {
    int64_t process;
    int64_t tid;
    const char *space;
    const char *event;
    const char *lock;
    const char *address;
    const char *caller;
    const char *holder;
    int64_t stack;
    int64_t start_ns;
    int64_t duration_ns;
    int64_t spin_ns;
};

/* A wait that had not ended when the measurement did. */
struct lock_wait {
    int64_t process;
    int64_t tid;
    const char *space;
    const char *event;
    const char *lock;
    const char *address;
    const char *caller;
    int64_t stack;
    const char *holder;
    int64_t holder_tid;
    int64_t waited_ns;
    int64_t deadlocked; /* Whether it is part of a cycle of waits. */
};

#define SCOPE_COMMAND "command"
#define SCOPE_PROCESS "process"
#define SCOPE_SYSTEM "system"

/* Says that a space was watched, so that having no records means having had no events. */
struct lock_watch {
    int64_t run;
    const char *space;
    const char *scope;  /* One of the SCOPE_ names. */
    const char *events; /* Their names. */
    /* The rest is for the kernel. */
    int64_t system_cpu_ns;
    int64_t spin_ns;          /* Timed between tracepoints. */
    int64_t untraced_spin_ns; /* Sampled outside them. */
    int64_t untraced_samples;
    const char *estimated;
};

/* As a set. One that does not say is taken to have watched them all. */
uint32_t lock_watch_events(const struct lock_watch *watch);

/* A set of events as the `events` of a watch. */
struct profile;
const char *lock_event_names(struct profile *profile, uint32_t events);
