/* Finds the Go programs that print no trace to the relay, and polls their statistics. */
#pragma once

#include "instruments/gc/go/log.h"
#include "session/watcher.h"

/* Set the first three, and zero the rest. */
struct go_poller {
    struct go_log *log;
    ino_t relay_inode;
    int64_t started_ns;

    ARRAY(struct go_process) processes; /* Every live one that was examined, Go or not. */
    int64_t examined_count;
    int64_t active_ns; /* When a Go program was last found, or collected. */
    int64_t next_scan_ns;
    bool has_programs;
};

/* Returns the instant from which it has work again. Without programs, that is only a scan. */
int64_t go_poller_poll(struct go_poller *poller, const struct watcher *watcher);

void go_poller_close(struct go_poller *poller);
