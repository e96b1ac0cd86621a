/* Every name that an event can go by here. A visitor's result other than 0 ends the walk. */
#pragma once

#include "pmu/sysfs.h"

/* The names that are the same on every machine: the kernel's, and those of clocks. */
struct generic_event {
    const char *name;
    const char *other_name; /* Or NULL. */
    int source;             /* enum event_source */
    uint32_t type;
    uint64_t config;
};

/* Also takes each of perf's spellings of a cache event. */
bool generic_find(const char *name, struct generic_event *found);

/* Visits one name for each event; with `every_name`, their other names too. */
int generic_each(bool every_name, name_visitor *visit, void *context);

/* Sojourn's own names for what each maker of CPUs calls something else. */
int portable_each(name_visitor *visit, void *context);

/* What a portable name counts, or NULL for any other name. */
const char *portable_meaning(const char *name);

/* As pmu/name/. */
int sysfs_each_event(name_visitor *visit, void *context);

#define NO_TRACEFS "tracepoints need root, or a /sys/kernel/tracing that is mounted and readable"

/* As system:name. -EACCES if tracefs is out of reach. */
int tracepoint_each(name_visitor *visit, void *context);

/* As pmu::NAME or pmu::NAME:MASK, for the CPU's model. */
int libpfm_each(name_visitor *visit, void *context);

/* NULL if libpfm4 can be used, and else why not. */
const char *libpfm_problem(void);
