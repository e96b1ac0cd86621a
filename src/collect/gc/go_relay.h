/*
 * The process between a program's stderr and the real one, which takes Go's trace lines out. It is
 * apart from `sojourn` and lives as long as any writer, so nobody's stderr breaks when we end or
 * are killed.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Each line of the log begins with the monotonic time. One whose figures were lost is this. */
#define GO_RELAY_LOST "lost"
/* Whole trace lines passed through: some process had copied them from a stderr of its child's. */
#define GO_RELAY_COPIED "copied"

struct go_relay {
    pid_t pid;
    int input; /* To become the program's stderr. */
    int control;
};

/* Trace lines are appended to the file `log`; with `keep_lines` they stay on stderr too. */
int go_relay_start(struct go_relay *relay, int log, bool keep_lines, struct error *error);

/* Returns when all that was written so far has been passed on. Nothing more is logged after. */
void go_relay_finish(struct go_relay *relay);
