/*
 * The file in the session's folder to which the relay and the poller append what they learn of Go
 * programs, a record a line, so that `sojourn recover` finds it too. Instants are monotonic.
 */
#pragma once

#include "instruments/gc/logs/go.h"

struct go_log {
    int descriptor;
    bool failed; /* Some record could not be written. */
};

/* A process, by any number that is its own, and its pid or UNKNOWN. */
struct go_identity {
    int64_t key;
    int64_t pid;
};

/* A collection as the runtime's statistics give it. The last five may be UNKNOWN. */
struct go_cycle {
    int64_t end_ns;
    int64_t pause_ns;
    int64_t forced;
    int64_t start_ns;
    int64_t first_pause_ns;
    int64_t bytes[GO_SIZES];
};

/* A gctrace line, whose times count from `born_ns`. */
void go_log_line(struct go_log *log, struct go_identity who, int64_t born_ns, bool timer_fired,
                 const char *text);
void go_log_cycle(struct go_log *log, struct go_identity who, const struct go_cycle *cycle);

/* Collections that did happen, and of which nothing more is known. */
void go_log_unseen(struct go_log *log, struct go_identity who, int64_t count);

enum go_notice {
    GO_NOTICE_POLLED,
    GO_NOTICE_UNREADABLE,
    GO_NOTICE_UNSURE,
};

void go_log_notice(struct go_log *log, enum go_notice notice);

/* Set `log.profile` and zero the rest. */
struct go_log_reader {
    struct gc_log log;
    int64_t unseen;
    unsigned notices;
};

/* Takes a record for the `struct go_log_reader` that is the context. */
line_visitor go_log_read;

void go_log_add_notices(const struct go_log_reader *reader, struct profile *profile);
