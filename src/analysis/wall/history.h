/*
 * What the wall-clock sampler saw of one run, and the conclusions that are drawn from it.
 *
 * An actor is a thread, through any number of execs. An activity is one thing that an actor did: a
 * state, cause, object, stack and region. A span says that from its start on an actor was in one
 * activity, and whom it waited for, until that actor's next span. Spans are in order of time.
 */
#pragma once

#include "model/profile.h"

/* As an actor, or as a span's activity once its actor has ended. */
#define NOBODY UINT32_MAX

/* How a wait leads to its peer. */
enum link {
    LINK_NONE,
    LINK_RELEASER, /* Its end or its signal ended the wait, so its earlier work counts too. */
    LINK_HOLDER,   /* It has the lock now. */
    LINK_END,      /* It uses the other end of the pipe or socket. */
    LINK_PROCESS,  /* Some thread of its process does. */
};

struct span {
    int64_t start_ns;
    uint32_t actor;
    uint32_t activity;
    uint32_t peer;
    uint8_t link;
    uint8_t inferred; /* The peer is a guess. */
};

static inline bool spans_agree(const struct span *a, const struct span *b)
{
    return a->activity == b->activity && a->peer == b->peer && a->link == b->link;
}

/* In place of objects that are too many to tell apart. */
#define VARIOUS_OBJECTS "(various)"

struct actor {
    int64_t thread;    /* In the profile, at its end. */
    uint32_t main;     /* The main thread of its process. */
    uint32_t parent;   /* That of the parent process, or NOBODY. */
    bool has_client;   /* Its process is this one thread, and holds an accepted connection. */
    int64_t polled_ns; /* How much of its life the sampler covered. */

    /* From history_mark_parallel. */
    bool calls_mpi;
    bool in_team; /* Of OpenMP. */

    /* From history_mark_idle. */
    bool serves;    /* It waits for connections or requests. */
    bool in_server; /* Some thread of its process, or of the parent process, does. */
    bool parks;     /* Its process is Go's, where no thread has a job of its own. Main only. */
    bool rests;     /* It is idle at times. */
    bool waits;     /* It is asleep for a fair part of its life. */
};

struct activity {
    struct wall_sample sample; /* Its time is as sampled, until history_add_samples. */
    uint32_t actor;
    enum state state;
    enum cause cause;
    bool awaits_request;  /* Its descriptors show that. */
    bool awaits_team;     /* It is one of OpenMP's barriers. */
    bool parked;          /* Go's scheduler has no goroutine for the thread. */
    bool booked_as_sleep; /* A lock or a pause of which the ledger knows nothing. */

    /* From history_walk: its time on the critical path, and two parts of that. */
    int64_t charged_ns;
    int64_t inferred_ns;
    int64_t lost_ns;
};

/* Time for which an actor waited behind an activity on the critical path. */
struct waiter {
    uint32_t activity;
    uint32_t actor;
    int64_t ns;
    int64_t distance; /* In steps. */
};

/* Instants are the profile's. */
struct history {
    struct profile *profile;
    int64_t run;
    int64_t end_ns;
    uint32_t root; /* The command's main thread. */
    ARRAY(struct actor) actors;
    ARRAY(struct activity) activities;
    ARRAY(struct span) spans;

    ARRAY(struct waiter) waiters;
    int64_t *span_charged_ns;
};

/* Adds the wall samples, bottlenecks and intervals to the profile, and frees the history. */
void history_conclude(struct history *history);

/*
 * Keeps only what was the case at multiples of `grid_ns`, which is as if the sampler had polled
 * that seldom, and returns how many spans are left. `latest` has room for an index for each actor,
 * and gets that of its last span, or NOBODY.
 */
size_t spans_coarsen(struct span *spans, size_t count, int64_t grid_ns, uint32_t *latest,
                     size_t actors);

/* The steps of history_conclude, in order. */
void history_mark_parallel(struct history *history);
void history_mark_idle(struct history *history);
void history_walk(struct history *history);
void history_fit_path(struct history *history);
void history_add_bottlenecks(struct history *history);
void history_add_intervals(struct history *history);
void history_add_samples(struct history *history);
void history_add_lock_rows(struct history *history);

/* The part of a stack from the outermost call of `function`, which is the profile's. Or UNKNOWN. */
int64_t stack_find_call(const struct profile *profile, int64_t stack, const char *function);

/* Whether a wait with this cause is one for another thread or process. */
static inline bool cause_has_peer(enum cause cause)
{
    return cause == CAUSE_CHILD || cause == CAUSE_JOIN || cause == CAUSE_CONDITION ||
           cause == CAUSE_FUTEX || cause == CAUSE_BARRIER || cause == CAUSE_FILE_LOCK;
}

static inline const struct process *history_process(const struct history *history, uint32_t actor)
{
    const struct profile *profile = history->profile;
    const struct thread *thread = &profile->threads.items[history->actors.items[actor].thread];
    return &profile->processes.items[thread->process];
}
