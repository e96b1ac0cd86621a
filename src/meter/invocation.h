/* How `sojourn meter serve` starts the daemon. This is private to one build. */
#pragma once

#define METER_DAEMON_NAME "sojourn-meter"

/* Indices in argv. An option that was not given is empty. */
enum {
    ARGUMENT_TABLE = 1,
    ARGUMENT_LISTEN,
    ARGUMENT_HISTORY_MB,
    ARGUMENT_HISTORY_S,
    ARGUMENT_WORDS,
    ARGUMENT_COUNT
};
