/*
 * The Go programs among a session's processes. Those that print gctrace to the shared stderr are
 * heard through the relay (see linux/go_start.h for which do), and all others are polled.
 */
#pragma once

#include "instruments/gc/live/go_log.h"
#include "instruments/gc/live/go_relay.h"
#include "instruments/gc/live/tail.h"
#include "linux/go_start.h"
#include "session/session.h"

/* Zero it, and perhaps set the listener. */
struct live_go {
    struct gc_findings findings;
    struct gc_tail tail;
    struct go_log log;
    struct go_log_reader reader;
    struct go_relay relay;
    bool open;
    bool stdout_too;
    enum go_trace command;

    ARRAY(struct go_process) processes; /* Every live one that was examined, Go or not. */
    int64_t polled_count;
    int64_t started_ns;
    int64_t active_ns; /* When a process was last found, or a polled one collected. */
    int64_t next_scan_ns;
    int64_t next_poll_ns;
};

/* Before launch_begin. */
int live_go_open(struct live_go *live, const struct folder *folder, struct launch *launch,
                 struct error *error);

/* After launch_begin. */
void live_go_started(struct live_go *live);

/* Returns the instant at which it wants to be called again. */
int64_t live_go_read(struct live_go *live, const struct watcher *watcher);

void live_go_finish(struct live_go *live, struct profile *profile, int64_t epoch_ns);
void live_go_close(struct live_go *live);

/* Adds what the log in an abandoned folder still holds. */
void live_go_recover(const struct folder *folder, struct profile *profile, int64_t epoch_ns);
