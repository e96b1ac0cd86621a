/*
 * The process between a program's stderr and the real one, which takes Go's trace lines out. It is
 * apart from `sojourn` and lives as long as any writer, so nobody's stderr breaks when we end or
 * are killed.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct go_relay {
    pid_t pid;
    int input; /* To become the program's stderr. */
    int control;
    ino_t inode; /* The pipe's. */
};

/* It appends the records of go_log.h to the file `log`. */
int go_relay_start(struct go_relay *relay, int log, struct error *error);

/*
 * Returns when all that was written so far has been passed on; nothing more is logged after. False
 * if some of the log could not be written.
 */
bool go_relay_finish(struct go_relay *relay);
