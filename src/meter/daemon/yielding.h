/*
 * Stepping aside. An entry is withheld from a CPU while someone else wants counters there:
 *
 * - A claimant is a Sojourn program that asked before opening its events. It gets every hardware
 *   counter of the CPUs that it named.
 * - A holder is any process found to have an event open. It gets that event's PMU, on its CPU, or
 *   on all if the event follows a task.
 *
 * Where holders can be found, a claim only bridges the time until its events are. Elsewhere it
 * lasts until the process has ended or is seen to have no events.
 */
#pragma once

#include "meter/conditions/conditions.h"
#include "pmu/cpus.h"

#include <stdio.h>

struct claim {
    int pid;
    int64_t made_ns;
    struct cpus cpus;
};

struct yielding {
    struct rotation *rotation;
    entry_set hardware;
    ARRAY(struct claim) claims;
    struct holder_finder *finder; /* NULL if there is no way, and `blindness` says why. */
    struct error blindness;
    int64_t changes;
    int searches_owed;
    int64_t searched_ns;
    entry_set *held;      /* By holders, for each CPU. */
    struct holder holder; /* One of them; pid 0 if there is none. */
};

enum {
    YIELDING_CHECK_TICKS = TICKS_PER_S / 4
};

/* False without memory. */
bool yielding_init(struct yielding *yielding, struct rotation *rotation);
void yielding_free(struct yielding *yielding);

/* The meter is off those counters when it returns. `cpu` may be EVERY_CPU. */
void yielding_claim(struct yielding *yielding, int pid, int cpu);

/* Steps aside or resumes. Call it every YIELDING_CHECK_TICKS, and before enabling. */
void yielding_check(struct yielding *yielding);

/* The lines of STATUS. */
void yielding_describe(const struct yielding *yielding, FILE *stream);
