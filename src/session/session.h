/*
 * One measurement: a target, a list of instruments, and the loop that drives them.
 *
 * The target is a command that we launch, a process that is running already, or nothing, as when
 * whole CPUs are measured. Beside a running process, a command only says for how long to measure.
 *
 * session_loop is the loop alone. session_measure puts two instruments of its own around the
 * caller's: they keep the journal, poll the target's processes, and make the report.
 */
#pragma once

#include "model/profile.h"
#include "session/agents.h"
#include "session/assemble.h"
#include "session/folder.h"
#include "session/instrument.h"
#include "session/launch.h"
#include "session/output.h"
#include "session/watcher.h"

#include <poll.h>

/* The process that is measured, with its descendants. To attach, set `pid`. */
struct target {
    int64_t pid;         /* From `attach` on it is also set for a launched command. 0 for none. */
    int64_t duration_ns; /* Without a command: after how long to stop, or 0. */

    bool attached; /* It was running already. */
    int64_t born_tick;
};

/* Returns false when it wants no more calls, as at the end of a pipe. */
typedef bool watch_callback(void *context);

struct watch {
    watch_callback *callback;
    void *context;
};

struct session {
    /* Set these, and zero the rest. */
    struct target target;
    struct launch launch; /* Its `argv` may be NULL or empty. */
    const struct instrument *instruments;
    size_t instrument_count;

    /* And these, for session_measure. */
    const struct readers *readers;
    struct output *output;
    FILE *usual_stream;
    render_function *text; /* Replaces the usual text report, if set. */
    bool quiet;            /* Do not tell a terminal how to stop measuring. */

    /* The loop's. */
    bool ended;
    int64_t ended_ns;
    ARRAY(struct pollfd) descriptors;
    ARRAY(struct watch) watches; /* One for each descriptor. */
    bool out_of_memory;

    struct folder folder;      /* Its path is empty if there is none; /proc is then all we have. */
    struct error folder_error; /* Why there is none. */
    struct segment_writer journal;
    struct run_record *run;
    struct watcher watcher;
    struct stacks *stacks; /* See session_stacks. */
    unsigned agents;       /* The AGENT_ bits that instruments have asked for. */
    int64_t first_cpu_ns;  /* What an attached target had used before. */
    int64_t next_poll_ns;
    int64_t next_tidy_ns;
    struct profile profile;
};

/* Calls the instruments' hooks, from first to last. Fails if measuring could not begin. */
int session_loop(struct session *session, struct error *error);

/* Measures, saves and reports. Returns the status to exit with. */
int session_measure(struct session *session);

/* Measures a running process into `profile`, for the caller to free. No folder and no output. */
int session_profile(struct session *session, struct error *error);

/* Has the loop call `callback` whenever `descriptor` is readable. */
void session_watch(struct session *session, int descriptor, watch_callback *callback,
                   void *context);

/* Lets `sojourn recover` say that `what` is gone, if it is not in the journal or the folder. */
void session_note_unjournaled(struct session *session, const char *what);

/* The run's unwinder, made at its first use, which writes to the journal. NULL without memory. */
struct stacks *session_stacks(struct session *session);

/* Ends a session that launched no command, as Ctrl-C does. */
void session_end(struct session *session);

static inline bool session_launches(const struct session *session)
{
    return session->launch.argv && *session->launch.argv;
}

/* The monotonic instant from which the profile's instants count. Valid after `attach`. */
static inline int64_t session_epoch_ns(const struct session *session)
{
    return session->run->started.at_ns;
}

/* The steps of session_measure, in their order. */

/* Makes the folder and the journal, and names them to the command. */
int session_open(struct session *session, struct error *error);

/* `save_path` is where `sojourn recover` should put the recording; it may be empty. */
int session_start(struct session *session, const char *save_path, struct error *error);

/* Makes the run begin now, so that slow preparations are not charged to the program. */
void session_restart_clock(struct session *session);

/* Due at `next_poll_ns`, and once more at the end. */
void session_poll_processes(struct session *session);

void session_finish(struct session *session);

/* May be called while the program runs, too. */
int session_collect(struct session *session, struct profile *profile, struct error *error);

/* With `keep` the folder stays, for `sojourn recover`. */
void session_close(struct session *session, bool keep);

/* Instead of opening and starting: follows a running process since its birth, with no folder. */
int session_observe(struct session *session, int64_t pid, struct error *error);

/* What session_read tells of a folder beside its profile. */
struct session_facts {
    bool recovering;   /* Set by the caller: the folder is read for the last time. */
    bool running;      /* Some process is. */
    struct error gone; /* What could not be recovered, or empty. */
    char save_path[4096];
};

/* Reads a folder that another `sojourn` has or had. -ENODATA if no program was started in it. */
int session_read(const struct folder *folder, const struct readers *readers,
                 struct profile *profile, struct session_facts *facts, struct error *error);

/* Whether the `sojourn` that made a folder is still at work in it. */
bool session_is_attended(const struct folder *folder);
