/* From an address to its source lines, through the functions that were inlined there. */
#pragma once

#include "base/array.h"
#include "stacks/symbols_libdw.h"

enum {
    INLINE_LIMIT = 32
};

/* A zeroed one has read nothing yet. */
struct source_index {
    bool read;
    Dwarf_Addr bias;
    ARRAY(struct source_range) units;
};

struct source_line {
    const char *symbol; /* May be NULL, as may `file`. */
    const char *file;
    int line;
};

/* Innermost first; the last is the function that was not inlined. 0 without debugging data. */
size_t source_lines(struct source_index *index, Dwfl_Module *module, Dwarf_Addr address,
                    struct source_line lines[INLINE_LIMIT]);
