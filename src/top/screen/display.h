/* The part of `top` that draws. It is a module, since loading ncurses would slow every command. */
#pragma once

#include "top/top.h"

/* The module cannot call the command by name. */
struct top_calls {
    __typeof__(top_poll) *poll;
    __typeof__(cpus_print) *print_cpus;
    __typeof__(programs_print) *print_programs;
};

struct screen_module {
    /* Takes over the terminal until `q`. */
    int (*display)(struct top *top, const struct top_calls *calls, struct error *error);
};

EXPORTED extern const struct screen_module screen_module;
