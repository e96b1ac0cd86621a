/*
 * The instructions by which a call of a function can end. The kernel's return probe needs no such
 * search, but it replaces the return address, which kills a program that unwinds or moves its
 * stack.
 *
 * A probe on anything but the first byte of an instruction would corrupt the program. So only what
 * the unwind table calls code is read, and any sign that it holds something else is a refusal.
 */
#pragma once

#include "meter/bpf/program_file.h"

enum {
    EXIT_LIMIT = 32 /* The kernel takes about 0.1 s to remove each probe. */
};

struct exits {
    size_t count;
    struct exit {
        uint64_t address;
        bool is_return; /* Else it is a jump that cannot be followed, and may or may not leave. */
    } items[EXIT_LIMIT];
};

/* Follows jumps to other functions of the file. A message gives only the cause. */
int exits_find(const struct program_file *file, uint64_t entry, struct exits *exits,
               struct error *error);
