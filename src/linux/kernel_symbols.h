/* The running kernel's symbols, from /proc/kallsyms. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/pool.h"

struct kernel_symbol {
    uint64_t start;
    uint64_t end;
    const char *name; /* Without what the compiler adds to a copy, such as ".isra.0". */
    bool is_code;
};

/* A zeroed one knows no symbol. */
struct kernel_symbols {
    ARRAY(struct kernel_symbol) by_address;
    struct pool pool;
    /* The adjoining sections that hold the scheduler and the locks; 0 if they are not known. */
    uint64_t lock_code_start;
    uint64_t lock_code_end;
};

#define KERNEL_SYMBOLS_PATH "/proc/kallsyms"

/* Fails, and leaves it empty, where the kernel hides its addresses. */
int kernel_symbols_load(struct kernel_symbols *symbols, const char *path, struct error *error);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* The symbol that covers an address, or NULL. */
const struct kernel_symbol *kernel_symbol_at(const struct kernel_symbols *symbols,
                                             uint64_t address);

struct kernel_location {
    char text[160];
};

/*
 * "name+0x1c", "name" or "0xffff...". A return address is looked up one byte earlier, since a call
 * can be the last instruction of its function.
 */
struct kernel_location kernel_location_of(const struct kernel_symbols *symbols, uint64_t address,
                                          bool is_return);
