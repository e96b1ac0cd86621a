/*
 * The process between a program's stderr and the real one, which takes Go's trace lines out. It is
 * apart from `sojourn` and lives as long as any writer, so nobody's stderr breaks when we end or
 * are killed.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Each line of the log has the monotonic time, and then a line of Go's or one of these. */
#define GO_LOG_LOST "lost"       /* A line whose figures were lost. */
#define GO_LOG_STARTED "started" /* And a pid: a process that prints from its start. */
#define GO_LOG_FOUND "found"     /* The same, for one that had run for a while. */

struct go_relay {
    pid_t pid;
    int input; /* To become the program's stderr. */
    int control;
    ino_t inode; /* The pipe's. */
    bool keeps_lines;
    int64_t unanswered;
};

/* Trace lines are appended to the file `log`. */
int go_relay_start(struct go_relay *relay, int log, struct error *error);

/*
 * Before a process gets its trace. Has what was written so far logged, unless the relay is kept
 * waiting by whoever reads stderr.
 */
void go_relay_expect_lines(struct go_relay *relay);

/* Lines that are written from now on stay on stderr too. */
void go_relay_keep_lines(struct go_relay *relay);

/* Whether a value of GODEBUG, which may be NULL, has Go print such lines. */
bool go_settings_ask_for_trace(const char *settings);

/* Returns when all that was written so far has been passed on. Nothing more is logged after. */
void go_relay_finish(struct go_relay *relay);
