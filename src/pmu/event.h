/*
 * Events, from the names that users type for perf to what perf_event_open takes.
 *
 * One typed event can resolve to several instances: one for each kind of core on a hybrid CPU, or
 * for each PMU that a wildcard matches. They come in a row and share an `index`.
 *
 * A name is sought among the generic and portable names, then as rNNN, in sysfs, as a tracepoint
 * and last in libpfm4. Only libpfm4 and event_list_add use the heap, so the rest is safe inside a
 * measured program. All of it may change errno.
 */
#pragma once

#include "base/array.h"
#include "pmu/cpus.h"
#include "pmu/sysfs.h"

#include <linux/perf_event.h>

#define NO_CORE_PMU \
    "this machine has no hardware PMU; a virtual machine has one only if its host passes it on"

enum {
    CGROUP_SWITCHES = 11 /* A software event since Linux 5.13. */
};

enum event_source {
    SOURCE_PERF,
    SOURCE_MISSING, /* A portable name that this CPU lacks; `missing` says why. */
    /* No PMU counts these: whoever measures reads a clock. */
    SOURCE_DURATION,
    SOURCE_USER_TIME,
    SOURCE_SYSTEM_TIME,
    SOURCE_ELAPSED_CYCLES,
};

enum event_scope {
    SCOPE_ANY,    /* Any task, and any CPU. */
    SCOPE_HYBRID, /* The same, but it counts only on `cpus`. */
    SCOPE_SHARED, /* No task. Each of `cpus` stands for a cluster or a package. */
};

struct pmu_event {
    char name[EVENT_NAME_BYTES]; /* As typed, or as a name= term gave it. */
    char pmu[PMU_NAME_BYTES];
    int index; /* Of the typed event in its list, from 0. */
    int group; /* Events in the same braces share a number; 0 outside braces. */
    enum event_source source;
    enum event_scope scope;
    const char *missing;
    bool on_core;     /* It takes one of a core's hardware counters. */
    bool modes_given; /* By :u, :k or :h, so they may not be changed to get permission. */
    bool weak;        /* It may leave a group that does not fit. */
    bool per_package; /* Every CPU of a package gives the same count. */
    bool snapshot;    /* A level, of which no differences are taken. */
    double scale;     /* From counts to `unit`. */
    char unit[32];
    struct perf_event_attr attributes;
    uint64_t config3; /* Newer than the kernel headers that we build with. */
    struct cpus cpus;
};

/* A result other than 0 ends the parse, and is returned by it. */
typedef int event_visitor(void *context, const struct pmu_event *event);

/* Parses "a,b,{c,d}:u". Some instances may have been visited before a mistake is found. */
int event_parse(const char *text, event_visitor *visit, void *context, struct error *error);

struct event_list {
    struct pmu_event *items;
    size_t count;
    size_t capacity;
};

/* Appends what `text` resolves to, numbering on from the list. Free it with ARRAY_FREE. */
int event_list_add(struct event_list *list, const char *text, struct error *error);

/* As if the letters had followed its name. */
void event_apply_modifiers(struct pmu_event *event, const char *letters);

static inline bool event_is(const struct pmu_event *event, uint32_t type, uint64_t config)
{
    /* On a hybrid CPU the upper half names the PMU. */
    return event->source == SOURCE_PERF && event->attributes.type == type &&
           (uint32_t)event->attributes.config == config;
}

/* Whether it counts nanoseconds on a CPU: task-clock or cpu-clock. */
static inline bool event_is_clock(const struct pmu_event *event)
{
    return event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK) ||
           event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

/* Whether it counts all context switches, which getrusage tells without any privilege. */
static inline bool event_counts_switches(const struct pmu_event *event)
{
    return event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES) &&
           !event->modes_given;
}

/* The CPUs on which to open it so as to cover `wanted`, with each cluster or package once. */
void event_cpus(const struct pmu_event *event, const struct cpus *wanted, struct cpus *cpus);
