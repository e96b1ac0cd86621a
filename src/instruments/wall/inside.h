/*
 * What running threads and entered processes tell the wall-clock sampler.
 *
 * A running thread's stack comes from a CPU-time timer in the thread. What has no timer gets a perf
 * event, if allowed; that is second best, as it adds to the cost of each context switch.
 * pids and tids are those of our own pid namespace.
 */
#pragma once

#include "base/state.h"
#include "model/records/wall.h"

struct inside;
struct session;

struct thread_doing {
    uint32_t region;  /* The offset of the innermost open region's record in the segment, or 0. */
    enum state state; /* lock or gc if the ledger will book it so; else sleep. */
    uint8_t cause;    /* CAUSE_BARRIER, CAUSE_MPI with the function as `object`, or CAUSE_NONE. */
    uint64_t object;  /* The address of the lock or barrier, or one of segment/locks.h's for it. */
};

struct cpu_sample {
    int64_t pid;
    int64_t tid;
    int64_t at_ns;
    int64_t cpu_ns; /* Its weight. */
    uint32_t stack; /* From stacks_intern; 0 for time in the kernel that perf may not sample. */
    uint32_t region;
    enum state state; /* run, or spin or gc inside such a wait or a collection. */
    uint8_t cause;
    uint64_t object;
};

/* NULL without memory. */
struct inside *inside_open(struct session *session, bool waits_only);
void inside_close(struct inside *inside);

/* Before a launch: sets the variable that the runtime reads. Not for an attached target. */
void inside_prepare(struct inside *inside);

/* A process to take running stacks of: every new one, and again after an exec. */
void inside_follow(struct inside *inside, int64_t pid);

/* It has ended. Drain first. */
void inside_forget(struct inside *inside, int64_t pid);

/* At most one stack is unwound for this much of a thread's CPU time. At first, for each sample. */
void inside_set_period(struct inside *inside, int64_t period_ns);

typedef void cpu_sample_taker(void *context, const struct cpu_sample *sample);

/* At every poll. Samples of one thread come in order. */
void inside_drain(struct inside *inside, cpu_sample_taker *take, void *context);

/* For a thread that is off the CPU. False if its process has not been entered. */
bool inside_doing(struct inside *inside, int64_t pid, int64_t tid, struct thread_doing *doing);

/* The same but for the region, which takes system calls. For a thread in any state. */
struct thread_doing inside_cause(struct inside *inside, int64_t pid, int64_t tid);

/*
 * The thread that last signalled the condition, posted the semaphore, arrived last at the barrier
 * or called FUTEX_WAKE at a futex of process `pid`; or UNKNOWN. It is in another process if the
 * object is shared. With CAUSE_BARRIER, pass the `object` as the address.
 */
int64_t inside_waker(struct inside *inside, int64_t pid, uint64_t futex_address);
/* The thread of that process that did so before it, or UNKNOWN. */
int64_t inside_earlier_waker(struct inside *inside, int64_t pid, uint64_t futex_address);

/* Why a process, or a thread of it, has no running stacks; or NULL. Ask before inside_forget.
 * The text lasts until the next call. */
const char *inside_why_not(struct inside *inside, int64_t pid);

/* Whether the thread's samples come from a timer inside the process. */
bool inside_has_timer(struct inside *inside, int64_t pid, int64_t tid);
