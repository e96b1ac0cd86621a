/*
 * Names for addresses in programs and libraries, read from their files after the fact.
 *
 * libdw is loaded at the first use, and is never let onto the network. Files and texts are kept for
 * the life of the process, so a live view reads each file once. Not for several threads.
 *
 * An address here is the one in the file: what the process saw, less the file's load bias.
 */
#pragma once

#include "base/macros.h"

struct symbol_file;

/*
 * `build_id` is hexadecimal, or NULL to trust the path. A file that is gone or was rebuilt gives
 * places such as "libfoo.so+0x1a2b". NULL only without memory.
 */
struct symbol_file *symbols_file(const char *path, const char *build_id);

/* Why the file gives no names, as a phrase such as "it has changed since"; or NULL. */
const char *symbols_problem(const struct symbol_file *file);

/* The file as libdw has it (symbols_libdw.h). NULL if there is a problem. */
struct Dwfl_Module *symbols_module(const struct symbol_file *file);

/* The address of a byte of the file, as perf's mmap records count them. */
uint64_t symbols_address_at(const struct symbol_file *file, uint64_t offset);

struct place {
    const char *function; /* Or the file's name, if no symbol covers the address. */
    const char *text;     /* "function+0x1c (file.c:88)". An inlined function has no offset. */
};

enum place_flags {
    PLACE_RETURN = 1,   /* The address is a return address: look up the call before it. */
    PLACE_NO_LINES = 2, /* Symbols alone. Debugging data can take 100 ms a file to unpack. */
};

/* Points `places` at the functions there, the innermost inlined one first, and counts them. */
size_t symbols_places(struct symbol_file *file, uint64_t address, unsigned flags,
                      const struct place **places);

/* The variable that covers the address, as "name" or "name+0x40". Or NULL. */
const char *symbols_variable(struct symbol_file *file, uint64_t address);
