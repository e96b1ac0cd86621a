/* The instruments for collectors that write a log: the JVM's and Go's. */
#pragma once

#include "instruments/gc/live/live_go.h"
#include "instruments/gc/live/live_jvms.h"
#include "session/session.h"

/* Zero it. For each collection as it ends, set `live.findings.listener`. */
struct gc_jvm {
    struct live_jvms live;
    struct error handicap;
    int64_t next_read_ns;
};

struct gc_go {
    struct live_go live;
    struct error handicap;
};

struct instrument gc_jvm_instrument(struct gc_jvm *jvm);

/* Makes the program's stderr a pipe. */
struct instrument gc_go_instrument(struct gc_go *go);
