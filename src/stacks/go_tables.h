/* Go's own tables of functions, frame sizes and lines, which stripping leaves. From Go 1.18 on. */
#pragma once

#include "stacks/source.h"

struct go_function {
    struct extent extent;
    const char *name;
    bool is_root;
    bool switches_stacks;
    uint64_t record;
};

/* NULL if the file has none that are understood. */
struct go_tables *go_tables_read(const struct module *module, Elf *elf);

bool go_function_at(const struct go_tables *tables, uint64_t address, struct go_function *function);

/* How far the function has moved sp by that address; negative if the table does not say. */
int64_t go_frame_bytes(const struct go_tables *tables, const struct go_function *function,
                       uint64_t address);

/* As source_lines. */
size_t go_lines(const struct module *module, uint64_t address,
                struct source_line lines[INLINE_LIMIT]);
