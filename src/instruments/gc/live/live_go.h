/* The Go programs among a session's processes. They share a stderr, which goes through a relay. */
#pragma once

#include "instruments/gc/live/go_processes.h"
#include "instruments/gc/live/tail.h"

/* Zero it, and perhaps set the listener. */
struct live_go {
    struct gc_findings findings;
    struct gc_tail tail;
    struct go_relay relay;
    struct go_processes processes;
    bool open;
    bool stdout_too;
    bool timer_fired;
    bool unsure;       /* Some line fitted two programs. */
    int64_t lost;      /* Lines whose figures were. */
    int64_t unclaimed; /* Those of them that no gap in a program's numbers has shown yet. */
    int64_t missed;    /* Collections before their program was found. */
    ARRAY(struct go_program) programs;
};

/* Before launch_begin. */
int live_go_open(struct live_go *live, struct session *session, struct launch *launch,
                 struct error *error);

/* After launch_begin. */
void live_go_started(struct live_go *live, const struct launch *launch);

void live_go_read(struct live_go *live);
void live_go_finish(struct live_go *live, struct profile *profile, int64_t epoch_ns);
void live_go_close(struct live_go *live);

/* Adds what the log in an abandoned folder still holds. */
void live_go_recover(const struct folder *folder, struct profile *profile, int64_t epoch_ns);
