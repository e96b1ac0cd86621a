/*
 * One measured run: a folder for the processes' segments, the journal, and the watcher.
 *
 *   session_open     before launch_begin: makes the folder, and names it to the launch
 *   session_start    before launch_release
 *   session_look     whenever `next_look_ns` has come, and once more when the child is a zombie
 *   session_finish   after launch_end
 *   session_collect
 *   session_close
 */
#pragma once

#include "model/profile.h"
#include "session/agents.h"
#include "session/folder.h"
#include "session/launch.h"
#include "session/watcher.h"

struct session {
    struct folder folder; /* Its path is empty if there is none; /proc is then the only source. */
    struct segment_writer journal;
    struct run_record *run;
    struct watcher watcher;
    struct error handicap; /* Why programs cannot be entered, or empty. */
    unsigned agents;       /* The AGENT_ bits that instruments have asked for. */
    int64_t next_look_ns;
    int64_t next_tidy_ns;
};

int session_open(struct session *session, struct launch *launch, struct error *error);

/* `save_path` is where `sojourn recover` should put the recording; it may be empty. */
int session_start(struct session *session, const struct launch *launch, const char *save_path,
                  struct error *error);

/* Instead of opening and starting: watches a running process, through /proc alone. */
int session_watch(struct session *session, int64_t pid, struct error *error);

/* Makes the run begin now, so that slow preparations are not charged to the program. */
void session_restart_clock(struct session *session);

void session_look(struct session *session);
void session_finish(struct session *session, const struct launch *launch);

/* May be called while the program runs, too. */
int session_collect(struct session *session, struct profile *profile, struct error *error);

/* With `keep` the folder stays, for `sojourn recover`. */
void session_close(struct session *session, bool keep);

/* What session_read tells of a folder beside its profile. */
struct session_facts {
    bool running;     /* Some process is. */
    int64_t epoch_ns; /* The monotonic instant from which the profile's instants count. */
    char save_path[4096];
};

/* Reads a folder that another `sojourn` has or had. -ENODATA if no program was started in it. */
int session_read(const struct folder *folder, struct profile *profile, struct session_facts *facts,
                 struct error *error);

/* Whether the `sojourn` that made a folder is still at work in it. */
bool session_is_attended(const struct folder *folder);
