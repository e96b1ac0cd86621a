/* From an address to its source lines, through the functions that were inlined there. */
#pragma once

#include "stacks/module.h"

enum {
    INLINE_LIMIT = 64
};

struct source_line {
    const char *symbol; /* May be NULL, as may `file`. */
    const char *file;
    int line;
};

/* Innermost first; the last is the function that was not inlined. 0 without debugging data. */
size_t source_lines(struct module *module, uint64_t address,
                    struct source_line lines[INLINE_LIMIT]);
