/*
 * The wall-clock sampler. It polls every thread from outside, through /proc, and never wakes one.
 *
 * The time since a thread's last poll goes to the wait that it is found in. A thread that has not
 * had a CPU since is in the same wait, which is not unwound again. Running time comes from CPU
 * samples (inside.h), and waits for a CPU from the kernel's totals.
 */
#pragma once

#include "instruments/wall/inside.h"
#include "instruments/wall/tallies.h"
#include "linux/blocked.h"
#include "segment/locks.h"
#include "session/session.h"
#include "stacks/stacks.h"

/* How to learn, once a wait is over, who ended it. */
enum hindsight {
    HINDSIGHT_NONE,
    HINDSIGHT_CHILD,  /* A child that ended then. */
    HINDSIGHT_WAKER,  /* The agent's note; failing that, as the next. */
    HINDSIGHT_TIMING, /* The one thread that ran then. */
    HINDSIGHT_LAST,   /* The thread's last_waker, which is kept up to date meanwhile. */
};

struct wait {
    struct doing doing;
    uint32_t peer;
    enum link link;
    bool inferred;
    enum hindsight hindsight;
    bool wakers_are_noted; /* So without a note, it timed out. */
    bool interpreter_may_change_it;
    int64_t joined_tid; /* In its own namespace. */
    uint64_t futex;
    uint64_t owner_address; /* Where a lock keeps its holder's tid, or 0. */
    bool has_java_owner;
};

/* What a poll finds of a thread. */
enum finding {
    FOUND_RUNNABLE,
    FOUND_BLOCKED, /* In a new wait. */
    FOUND_WAITING_STILL,
    FOUND_WOKEN,  /* But it has not had a CPU yet. */
    FOUND_HIDDEN, /* We have no right to know. */
    FOUND_GONE,
};

/* The CPU time that a thread's wakings take. */
struct waking {
    int64_t cpu_ns; /* All that it has used since its first poll, and two parts of that. */
    int64_t sampled_ns;
    int64_t booked_ns;
    int64_t window_start_ns; /* And its counts then. */
    int64_t turns;
    int64_t waits;
    struct doing doing;  /* The last that was booked, */
    int64_t unplaced_ns; /* and how much has yet to show in the spans. */
};

struct polled_thread {
    int64_t pid;
    int64_t tid;
    int64_t own_tid;
    uint32_t actor;
    struct polled_thread *main;
    struct watched_process *watched_process;
    struct watched_thread *watched;
    int64_t runs_seen;
    int64_t next_search_ns; /* For what it has started. */
    bool may_have_started;
    bool live;
    int64_t ended_ns;
    int schedstat; /* Kept open, or -1. */
    int syscall;

    int64_t polled_ns;
    int64_t due_ns;
    struct task_sample totals;
    int64_t turns; /* On a CPU. */
    int64_t checked_ns;
    int64_t ran_ns; /* The last poll that found it had run. */
    enum finding finding;
    struct wait found_wait;
    bool ran_throughout;

    bool waiting;
    struct wait wait;    /* The present one, or else the last. */
    uint32_t wait_tally; /* And what has been added to this for it. */
    int64_t wait_count;
    int64_t wait_ns;
    int64_t wait_found_ns;
    int64_t review_ns; /* The length at which it is described again. */
    int64_t cpu_at_wait_ns;
    struct wait on_descriptors; /* The last such wait, which is costly to describe. */
    int64_t on_descriptors_until_ns;
    struct wait on_new_socket; /* The last for which one was looked up, */
    size_t with_new_socket;    /* and how many descriptors it watched. */
    uint32_t last_waker;
    int64_t named_ns;  /* When its JVM last gave its name, */
    int64_t naming_ns; /* and when it may be asked again. */

    struct doing running;      /* By its latest CPU sample. */
    struct doing ran_before;   /* By its latest with another cause. */
    struct thread_doing noted; /* By the agents, at its last poll. */
    bool
        frames_are_polled; /* An interpreter's, so perf's samples, which lack them, are not used. */
    struct waking waking;
    int64_t unplaced_ready_ns;
    int64_t throttled_lead_ns;
    struct task_switches switches; /* When they were last read, */
    int64_t switches_ns;
    double woken_share; /* and how many of the new ones were voluntary. */

    /* Of a main thread, for its process. */
    struct polled_thread *parent;
    int64_t live_threads;
    int64_t ended_threads;
    int64_t review_process_ns;
    int64_t searched_ns; /* For new threads. */
    int64_t lost_thread_ns;
    int64_t grew_ns; /* When it last had a new thread or child. */
    int64_t born_ns;
    int64_t process_cpu_ns;
    struct polled_thread *ended_child;
    bool serves;
    bool had_frames_polled;
    bool searched_for_client;
    int64_t quota_search_ns;
    struct quota *quota;
};

/* A cgroup's CPU quota. */
struct quota {
    uint64_t inode;
    int descriptor;
    int64_t throttled_ns;
    int64_t read_ns;
    int64_t rose_ns; /* When the total last rose, and by how much. */
    int64_t rise_ns;
};

/* Set the first three, and zero the rest. */
struct wall_sampler {
    struct session *session;
    struct inside *inside;
    struct tallies tallies;

    int64_t now_ns;                        /* Of this poll, */
    int64_t last_ns;                       /* and of the one before. */
    int64_t booked_ns;                     /* Of the last that is over. */
    ARRAY(struct polled_thread *) threads; /* By actor. */
    ARRAY(struct polled_thread *) live;
    ARRAY(struct polled_thread *) spare;
    ARRAY(struct polled_thread *) ran; /* Since the last poll. */
    ARRAY(struct polled_thread *) ended_processes;
    struct map actor_of_tid; /* By 0 and tid, and by pid and the tid in another namespace. */
    struct map walked;       /* By sp and pc: the last stack that was read there untorn. */
    struct map stack_kinds;
    struct map java_calls; /* By stack. */
    struct channels *channels;
    ARRAY(struct quota *) quotas;
    int64_t waking_ns; /* The CPU time of waking by a timer on this machine. */
    int64_t calibration_due_ns;
    int loadavg;
    int64_t last_pids[2];
    size_t open_threads; /* Further ones open their files at each poll. */
    struct walk walk;
};

/* A wait, and what has been booked for it. */
struct ended_wait {
    struct polled_thread *thread;
    struct wait wait;
    uint32_t tally;
    int64_t count;
    int64_t ns;
    int64_t seen_ns; /* When it was last seen going on. */
};

/* sampler.c */
void sampler_start(struct wall_sampler *sampler);
void sampler_poll(struct wall_sampler *sampler);
void sampler_finish(struct wall_sampler *sampler);
void sampler_free(struct wall_sampler *sampler);

/* booking.c */
void book_finding(struct wall_sampler *sampler, struct polled_thread *thread);
void book_cpu_sample(struct wall_sampler *sampler, struct polled_thread *thread,
                     const struct cpu_sample *sample);
/* The present wait, with all its time so far, has this better description. */
void book_again(struct wall_sampler *sampler, struct polled_thread *thread,
                const struct wait *wait);

/* threads.c: the threads that are polled. Each search gives a live thread, or NULL. */
void threads_follow(void *sampler, struct watched_process *process, struct watched_thread *thread);
struct polled_thread *threads_find(const struct wall_sampler *sampler, int64_t pid, int64_t tid);
struct polled_thread *threads_find_own(const struct wall_sampler *sampler, int64_t pid,
                                       int64_t own_tid);
/* It may have ended a moment ago. A pid of 0 is any, here and above. */
struct polled_thread *threads_find_recent(const struct wall_sampler *sampler, int64_t pid,
                                          int64_t tid);
/* The one that a CPU sample is of, which may have ended or never been polled. */
struct polled_thread *threads_of_sample(struct wall_sampler *sampler,
                                        const struct cpu_sample *sample);
/* Whether any thread or process has been made since the last call, here or elsewhere. */
bool tasks_were_made(struct wall_sampler *sampler);
/* Finds what a thread that has run has started, and whether it has exec'd. */
void threads_discover(struct wall_sampler *sampler, struct polled_thread *thread, bool made);
void threads_retire(struct wall_sampler *sampler, struct polled_thread *thread);
void threads_close_files(struct polled_thread *thread);
ssize_t thread_read(const struct polled_thread *thread, int descriptor, const char *file,
                    char *text, size_t size);

/* waits.c: fills `wait`, whose actor and stack are set. A review may take longer over it. */
void describe_wait(struct wall_sampler *sampler, struct polled_thread *thread,
                   const struct blocked_call *call, bool review, struct wait *wait);
/* The same without ptrace rights, from its state as /proc gives it. */
void describe_hidden_wait(const struct polled_thread *thread, char state, struct wait *wait);

/* futexes.c */
void note_stack_kind(struct wall_sampler *sampler, uint32_t stack, const struct walk *walk);
void describe_futex(struct wall_sampler *sampler, const struct polled_thread *thread,
                    const struct blocked_call *call, struct wait *wait);
/* Makes it a wait for a lock, if its stack is inside a function that is known for that. */
void describe_lock_function(struct wall_sampler *sampler, const struct polled_thread *thread,
                            struct wait *wait);
void make_lock_wait(struct wait *wait);
/* A thread of Go that has no goroutine is idle, and its time is that of those that have one. */
void describe_parked_thread(const struct wall_sampler *sampler, const struct polled_thread *thread,
                            const struct blocked_call *call, struct wait *wait);
void find_joined_thread(const struct wall_sampler *sampler, const struct polled_thread *thread,
                        struct wait *wait);
void find_lock_holder(struct wall_sampler *sampler, const struct polled_thread *thread,
                      struct wait *wait);

/* interpreters.c */
void note_interpreter_stack(struct wall_sampler *sampler, uint32_t stack, const struct walk *walk);
void describe_interpreter_wait(struct wall_sampler *sampler, const struct polled_thread *thread,
                               struct wait *wait);
/* False if the thread has passed into or out of the queue for the global lock, without running. */
bool interpreter_wait_holds(struct wall_sampler *sampler, struct polled_thread *thread);
/* Makes a sample of a running thread's frames as they are now, unless a timer copies them. */
bool poll_interpreter(struct wall_sampler *sampler, struct polled_thread *thread,
                      struct cpu_sample *sample);

/* java.c */
void note_java_call(struct wall_sampler *sampler, uint32_t stack, const struct walk *walk);
void describe_java_wait(struct wall_sampler *sampler, struct polled_thread *thread,
                        struct wait *wait);
void continue_java_wait(struct wall_sampler *sampler, struct polled_thread *thread);
void name_java_thread(struct wall_sampler *sampler, struct polled_thread *thread);

/* wakers.c */
void find_waker(struct wall_sampler *sampler, struct ended_wait *ended);

/* ready.c: books the wait for a CPU that a poll has found. */
void book_ready(struct wall_sampler *sampler, struct polled_thread *thread, int64_t ready_ns);
struct doing ready_doing(const struct polled_thread *thread);

/* waking.c: books the wakings of late to the wait that has just ended. */
void book_waking(struct wall_sampler *sampler, struct polled_thread *thread);

/* Takes over a cause that the agents have noted. */
static inline void doing_set_cause(struct doing *doing, enum cause cause, uint64_t object)
{
    doing->cause = cause;
    if (cause == CAUSE_MPI || (cause == CAUSE_BARRIER && object < PSEUDO_BARRIERS_END)) {
        doing->object_kind = cause == CAUSE_MPI ? OBJECT_MPI : OBJECT_TEAM;
        doing->object = object;
    }
}

static inline void lead_to(struct wait *wait, const struct polled_thread *peer, enum link link,
                           bool inferred)
{
    wait->peer = peer ? peer->actor : NOBODY;
    wait->link = peer ? link : LINK_NONE;
    wait->inferred = peer && inferred;
}

static inline void name_after(struct wait *wait, const struct polled_thread *peer)
{
    wait->doing.object_kind = peer ? OBJECT_ACTOR : OBJECT_NONE;
    wait->doing.object = peer ? peer->actor : 0;
}
