/*
 * Whose a gctrace line is. It names no process, but gives its age, and each process numbers its
 * lines. This runs in the relay, which must know whether the user asked for the line.
 */
#pragma once

#include "instruments/gc/go/log.h"
#include "linux/go_start.h"

/* Set `log` and zero the rest. */
struct go_writers {
    struct go_log log;
    ARRAY(struct go_writer) all;
    int64_t unclaimed; /* Lost lines that no gap in a process's numbers has shown yet. */
    bool unsure;
};

void go_writers_announce(struct go_writers *writers, const struct go_announcement *announcement);

/* Logs a line, or counts a lost one for NULL. False if it is one that the user asked for. */
bool go_writers_take_line(struct go_writers *writers, const char *text, bool timer_fired,
                          int64_t now_ns);

/* As by Ctrl-Z or a debugger, perhaps in the middle of a line. */
bool go_writers_any_is_stopped(const struct go_writers *writers);

/* Logs the lost lines that were their process's last, and so left no gap. */
void go_writers_settle(struct go_writers *writers);
