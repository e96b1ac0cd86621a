/*
 * Turns the trace on in each Go process whose stderr is the relay's pipe. GODEBUG would be handed
 * down to children with any other stderr, so the runtime's own variable is set instead, through
 * /proc. A process is caught at its exec if its parent tells us (linux/go_start.h). The child of a
 * Go or static program is found only by the watcher, once it runs.
 */
#pragma once

#include "instruments/gc/live/go_relay.h"
#include "session/session.h"

/* Why a process has no trace, or not a whole one. */
enum go_shortfall {
    GO_FOUND_LATE,
    GO_OTHER_STDERR,
    GO_LEFT_STDERR,
    GO_UNKNOWN_VERSION,
    GO_OUT_OF_REACH,
    GO_BESIDE_USERS_TRACE,
    GO_SHORTFALL_COUNT
};

struct go_processes {
    struct go_relay *relay;
    struct session *session;
    int log;
    int listener;
    pid_t held_command;
    bool privileged;
    ARRAY(struct go_process) seen;
    struct {
        int64_t count;
        char first[TASK_NAME_BYTES];
    } shortfalls[GO_SHORTFALL_COUNT];
};

/* Before launch_begin. Each process that may print is announced in the relay's `log`. */
void go_processes_open(struct go_processes *processes, struct go_relay *relay, int log,
                       struct session *session, struct launch *launch);

/* Between launch_begin and launch_release. */
void go_processes_await_command(struct go_processes *processes, const struct launch *launch);

/* At each wake-up. */
void go_processes_poll(struct go_processes *processes);

/* Turns the trace off in those that still run. */
void go_processes_close(struct go_processes *processes);

void go_processes_warn(const struct go_processes *processes, struct profile *profile);
