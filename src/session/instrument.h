/* An instrument is one thing that a session measures. A command is a list of them. */
#pragma once

#include "base/error.h"

struct session;

/* An instant that does not come. */
#define NEVER INT64_MAX

/*
 * Every hook is optional, and gets `context`. They are listed in the order of their calls, and each
 * is called for all instruments before the next is for any.
 */
struct instrument {
    void *context;
    /* Only if a command is launched, before the fork: set variables, ask for agents. */
    int (*prepare)(void *context, struct session *session, struct error *error);
    /* The target is known and the output is open. A launched command has not run yet. */
    int (*attach)(void *context, struct session *session, struct error *error);
    /*
     * At the start, whenever the loop wakes for any reason, and last with `ended` set. Returns the
     * monotonic instant by which it wants the next call, or NEVER.
     */
    int64_t (*poll)(void *context, struct session *session);
    /* Measuring is over. A launched command is still a zombie, so /proc has its last figures. */
    void (*stop)(void *context, struct session *session);
    /*
     * The profile has the processes, and all that the journal's readers have added. What must
     * survive a kill belongs in the journal instead: see session/assemble.h.
     */
    void (*collect)(void *context, struct session *session);
    /* Always, even if no other hook was reached. */
    void (*release)(void *context);
};
