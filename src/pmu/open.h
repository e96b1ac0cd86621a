/* Opening and reading events. Uses no heap and is no cancellation point; may change errno. */
#pragma once

#include "pmu/event.h"

#include <sys/resource.h>

enum open_flags {
    OPEN_STOPPED = 1,      /* Until event_start. Members of a group follow their leader. */
    OPEN_ON_EXEC = 2,      /* Stopped until the task's next exec. */
    OPEN_INHERIT = 4,      /* Also counts the task's future threads and children. */
    OPEN_GROUP_READ = 8,   /* For event_read_group, and not for event_read. */
    OPEN_DIRECT_READ = 16, /* Asks for reads from user space, where they must be asked for. */
    OPEN_BACKGROUND = 32,  /* For the meter itself. Any other opening first has it step aside. */
};

struct event_target {
    int tid;    /* 0 for the calling thread; -1 for all that run on `cpu`. */
    int cpu;    /* -1 for wherever `tid` runs. */
    int leader; /* The descriptor of the group's first event, or -1. */
    unsigned flags;
};

/*
 * Returns a close-on-exec descriptor, or a negative errno with the cause and its remedy in `error`
 * (which does not name the event). Where only user mode may be counted and no mode was asked for,
 * it counts that, and sets `exclude_kernel` in the event.
 */
int event_open(struct pmu_event *event, struct event_target target, struct error *error);

/* Fails as event_open would, if it can follow no task. */
int event_check_for_tasks(const struct pmu_event *event, struct error *error);

/* Whether it takes a counter of a core or a device, and so could be kept waiting for one. */
static inline bool event_takes_counter(const struct pmu_event *event)
{
    return event->on_core || event->attributes.type >= PERF_TYPE_MAX;
}

/* Whether a result of event_open means that the machine lacks the event, whoever asks. */
bool event_is_unsupported(int result);

/* Whether event_open had to leave out kernel mode. */
static inline bool event_lost_kernel_mode(const struct pmu_event *event)
{
    return event->attributes.exclude_kernel && !event->modes_given && !event_is_clock(event);
}

/* For a leader, these act on its group. */
int event_start(int descriptor);
int event_stop(int descriptor);

/* Totals since the event was opened. It was on the PMU for `running_ns` of `enabled_ns`. */
struct event_reading {
    int64_t raw;
    int64_t enabled_ns;
    int64_t running_ns;
};

int event_read(int descriptor, struct event_reading *reading);

enum {
    EVENT_GROUP_LIMIT = 32
};

/* A descriptor, and the kernel's number for the event that it should be. */
struct event_handle {
    int descriptor;
    uint64_t id;
};

/* One system call for all `count` members, in the order of their opening. Fails for another group.
 */
int event_read_group(struct event_handle leader, struct event_reading *readings, size_t count);

static inline struct event_reading event_reading_since(struct event_reading later,
                                                       struct event_reading earlier)
{
    return (struct event_reading){later.raw - earlier.raw, later.enabled_ns - earlier.enabled_ns,
                                  later.running_ns - earlier.running_ns};
}

/* The count as if it had run all the time. UNKNOWN if it should have run and never did. */
int64_t event_reading_scaled(struct event_reading reading);

/* User time, system time, or for SOURCE_PERF the context switches. */
static inline int64_t event_usage_figure(const struct rusage *usage, enum event_source source)
{
    if (source == SOURCE_PERF)
        return usage->ru_nvcsw + usage->ru_nivcsw;
    const struct timeval *time = source == SOURCE_USER_TIME ? &usage->ru_utime : &usage->ru_stime;
    return time->tv_sec * NS_PER_S + time->tv_usec * NS_PER_US;
}
