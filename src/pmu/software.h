/*
 * Reading the calling thread's software events without a system call. The kernel offers no rdpmc
 * for them, but their mapped pages tell enough.
 */
#pragma once

#include "base/clock.h"
#include "pmu/event.h"

enum {
    RING_PAGES = 2
};

/*
 * For faults, switches and migrations: has the kernel write an empty sample for each into a ring
 * that it overwrites, so that the ring's head is the count. Gives the mapping, which holds no
 * descriptor; or NULL for another event, or if that fails. May change the event as event_open does.
 */
struct perf_event_mmap_page *ring_open(struct pmu_event *event);

static inline int64_t ring_count(const struct perf_event_mmap_page *page)
{
    return (int64_t)(LOAD(page->data_head) / sizeof(struct perf_event_header));
}

/* The kernel's clock and ours drift apart by up to 0.05%, which is 1 us in this time. */
#define FOLLOW_LIMIT_NS (2 * NS_PER_MS)

/* A reading of task-clock. Until the thread is switched, that advances as any clock does. */
struct clock_follower {
    uint32_t switches; /* The page's `lock` before the reading. */
    int64_t cpu_ns;
    int64_t at_ns;
};

/* UNKNOWN if it is time for a new reading. */
static inline int64_t follower_read(const struct clock_follower *follower,
                                    const struct perf_event_mmap_page *page)
{
    int64_t since_ns = clock_now_ns() - follower->at_ns;
    if (since_ns > FOLLOW_LIMIT_NS || LOAD(page->lock) != follower->switches)
        return UNKNOWN;
    return follower->cpu_ns + since_ns;
}
