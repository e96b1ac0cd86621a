/* The kernel's lock tracer as an instrument. */
#pragma once

#include "instruments/locks/lock_tracer.h"
#include "session/session.h"

/* Set the first three fields. The options' pid is the session's target. */
struct kernel_locks {
    bool wanted;
    bool optional; /* Where it cannot trace, warn and go on. */
    struct lock_tracer_options options;

    const struct lock_tracer_calls *calls;
    struct lock_tracer *tracer;
    struct error refusal;
    struct kernel_watch_record *watch;
    int64_t first_cpu_ns; /* System time when tracing began. */
    int64_t next_save_ns;
};

struct instrument kernel_locks_instrument(struct kernel_locks *locks);

/* Loads the module and starts tracing. A failure's message is in `refusal`. */
int kernel_locks_start(struct kernel_locks *locks);
void kernel_locks_release(void *locks);
