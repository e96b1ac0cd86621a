/*
 * The events that regions were asked to count. Metrics and sets are kept once each and never
 * change or go, so threads use them without a lock. All of this is called inside the runtime.
 */
#pragma once

#include "pmu/event.h"
#include "segment/tallies.h"

enum {
    METRIC_LIMIT = 128,
    METRIC_PART_LIMIT = 4
};

struct metric {
    int number;
    enum event_source source; /* SOURCE_MISSING also if its name is wrong. */
    int part_count;           /* One for each kind of core. */
    struct pmu_event *parts[METRIC_PART_LIMIT];
    const char *problem;          /* The first reason why a thread could not count it. */
    struct metric_record *record; /* NULL until this process's segment needs it. */
    char name[EVENT_NAME_BYTES];
};

struct metric_set {
    size_t count;
    struct metric *metrics[REGION_EVENT_LIMIT];
    struct metric_set *next;
};

/* Adds a list of events to a draft. One that is misspelt is added with its problem, and gives
 * -EINVAL. */
int metrics_parse(struct metric_set *draft, const char *events);

/* The lasting copy of a draft. NULL if it is empty, or without memory. */
const struct metric_set *metrics_keep(const struct metric_set *draft);

/* Or NULL. */
struct metric_record *metric_record(struct metric *metric);

void metric_note_problem(struct metric *metric, const char *problem);

void metrics_after_fork(void);
