/* The running programs that `top` shows, as they were at the last two polls. */
#pragma once

#include "render/text/style.h"
#include "session/session.h"

struct live_program {
    struct folder folder;
    bool present;
    struct profile total;
    struct profile recent; /* Since the poll before. */
};

/* Set `pid`, or 0 for all, and zero the rest. */
struct programs {
    int64_t pid;
    ARRAY(struct live_program) list;
    struct profile now;      /* A brief sampling of `pid`. */
    struct session outsider; /* For a `pid` that no `sojourn` runs. */
};

void programs_poll(struct programs *programs);

/* What each program is stuck in, and its summary. */
void programs_print(const struct programs *programs, bool incremental, const struct style *style,
                    FILE *stream);

void programs_free(struct programs *programs);
