/* `sojourn top`: the meter and the user's running programs, live. */
#pragma once

#include "top/cpus.h"
#include "top/programs.h"

struct top {
    int64_t interval_ns;
    int64_t frame_limit; /* How many to take; 0 for no limit. */
    bool incremental;
    struct programs programs;
    struct cpus cpus;
};

static inline void top_poll(struct top *top)
{
    if (!top->programs.pid)
        cpus_poll(&top->cpus);
    programs_poll(&top->programs);
}

/* Prints one frame after another on stdout. */
int top_print(struct top *top, struct error *error);

/* Takes over the terminal until `q`. */
int top_display(struct top *top, struct error *error);
