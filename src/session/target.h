/* Measuring from outside: a process that was already running, or the whole system. */
#pragma once

#include "linux/task.h"
#include "session/measure.h"

/* Set `pid` and zero the rest. */
struct target {
    int64_t pid; /* 0 for none. */
    int descriptor;
    struct task_status status;
    char *command;
};

int target_open(struct target *target, struct error *error);

/* Adds the process to the profile, so it goes before instruments that refer to it. */
struct instrument target_instrument(struct target *target);

/*
 * Like `measure`, but runs no program: it lasts until the target ends or we are interrupted.
 * Instruments are not prepared, and `launch` has no pid.
 */
int measure_target(struct measurement *measurement, const struct target *target);
