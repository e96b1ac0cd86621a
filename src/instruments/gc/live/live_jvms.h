/* The JVMs among a session's processes. See segment/jvm_logs.h. */
#pragma once

#include "instruments/gc/live/tail.h"
#include "session/folder.h"

/* Zero it, and perhaps set the listener. */
struct live_jvms {
    struct gc_findings findings;
    const struct folder *folder; /* NULL until it is open. */
    int index;
    ARRAY(struct live_jvm) jvms;
    int64_t unsupported_pid;
};

/* Has the session's JVMs log from now on. */
int live_jvms_open(struct live_jvms *live, const struct folder *folder, struct error *error);

void live_jvms_read(struct live_jvms *live);

/* Reads to the end, and adds all to `profile`. JVMs that still run are told to stop logging. */
void live_jvms_finish(struct live_jvms *live, struct profile *profile, int64_t epoch_ns);

void live_jvms_close(struct live_jvms *live);

/* Adds what the logs in an abandoned folder still hold. */
void live_jvms_recover(const struct folder *folder, struct profile *profile, int64_t epoch_ns);
