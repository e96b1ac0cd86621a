/*
 * A thread's ledger splits its time into the six states.
 *
 * Time is `run` unless booked otherwise. A booking goes at once to every open region, which equals
 * the ledger at a region's stop less the ledger at its start, and leaves the edges nothing to do.
 *
 * To "settle" is to ask the kernel how long the thread was off its CPU, and to book that to the gap
 * since the last edge. It costs a system call, so it is done only if the thread may have left:
 *
 *   perf  A dummy perf event's page says whether it did.
 *   gap   Without the page, whenever the gap is long. A short gap can hide a short wait, which
 *         would land on the next long region. So such gaps are added up and settled in batches,
 *         and once a wait has turned up in one, each is settled until they prove clean again.
 *
 * A gap below `quiet_ticks` is too short for a switch, and the fast paths do not come here.
 */
#pragma once

#include "base/state.h"
#include "linux/task.h"

struct thread_state;

struct ledger {
    int64_t quiet_ticks; /* Another thread may zero this, to get the next edge's attention. */
    int64_t normal_quiet_ticks;
    double ns_per_tick;
    const uint32_t *switches; /* In the perf page, or NULL. */
    uint32_t switches_seen;
    void *page;
    bool open;
    int64_t suspended_ns; /* The machine's, as of the last long gap. */

    struct task_sample settled; /* Its ready_ns is what has been booked or written off. */
    int64_t unsettled_ns;       /* The gaps since then that could hide a wait. */
    int64_t clean_ns; /* Of such gaps, since a wait last turned up in one. Others halve it. */
    int vigilance;
    int64_t unsplit_ns; /* Waits booked by `ready_share`, not by the kernel's figure. */
    double ready_share;
    int64_t sleeps; /* Voluntary switches, and all, at the last absence from the CPU. */
    int64_t all_switches;
};

/* At a thread's first region. */
void ledger_open(struct thread_state *self);
void ledger_close(struct thread_state *self);

/*
 * Accounts for the gap up to an edge at `now`. Returns the edge's time, which is later if the
 * thread was preempted here. With `starting`, it is after the work done here, so no region pays for
 * it.
 */
int64_t ledger_edge(struct thread_state *self, int64_t now, bool starting);

/*
 * Books time that an instrument measured to `state`, for the thread and its open regions, so that
 * it counts as neither run, ready nor sleep. `ready_ns` is the part of `off_cpu_ns` in a run queue.
 */
void ledger_claim(struct thread_state *self, enum state state, int64_t on_cpu_ns,
                  int64_t off_cpu_ns, int64_t ready_ns);

/* The same for a wait for a lock that has just ended: `spin` on the CPU, and `lock` off it. */
void ledger_claim_wait(struct thread_state *self, int64_t on_cpu_ns, int64_t off_cpu_ns,
                       int64_t ready_ns);

/* Says that this much more of the waits claimed so far was spent in a run queue. */
void ledger_claim_queueing(struct thread_state *self, int64_t ready_ns);
