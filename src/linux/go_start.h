/*
 * How `sojourn` learns that a Go program is about to start, so that it can turn the trace on before
 * the first collection. A thread that will exec or spawn one connects to a socket in the session's
 * folder, sends a request, and waits until the other end writes or closes. It shuts its own end
 * down if its call returns. These functions use no heap, and may change errno.
 */
#pragma once

#include "base/macros.h"

/* Set only while Go is traced: the seccomp filters of `sojourn`, a colon, and the socket's path. */
#define GO_START_VARIABLE "SOJOURN_GO"

enum go_start_kind {
    GO_START_NONE,
    GO_START_EXEC,
    GO_START_SPAWN,
    GO_START_PRIVILEGED, /* It would not get its privileges if it were held. */
};

struct go_start_request {
    int32_t kind;
    int32_t tid;
};

/* Whether an open file is a 64-bit Go program. */
bool go_file_is_go(int descriptor);

/* What an exec of `program` would be. `search` means through PATH. */
enum go_start_kind go_start_judge(const char *program, bool search);

/* How many seccomp filters this process has, or UNKNOWN. */
int64_t go_start_count_filters(void);
