/* Names for the addresses of a loaded module. Texts last as long as this process. */
#pragma once

#include "model/records/stack.h"
#include "stacks/source.h"

enum symbol_flags {
    SYMBOL_RETURN = 1, /* The address is a return address: look up the call before it. */
    SYMBOL_BRIEF = 2,  /* Names without parameters and template arguments. */
};

/* The function that covers an address, by symbols or by unwinding tables. False if there is none.
 */
bool symbols_extent(struct module *module, uint64_t address, struct extent *extent);

/* Its name, or NULL. Reads no debugging data. */
const char *symbols_function(struct module *module, uint64_t address, unsigned flags);

/*
 * The frames at an address, the innermost inlined one first. The last is `function`, which the
 * caller has named, with its line. Returns how many there are.
 */
size_t symbols_frames(struct module *module, uint64_t address, unsigned flags,
                      const struct frame *function, struct frame frames[INLINE_LIMIT]);

/* The variable that covers the address, as "name" or "name+0x40". Or NULL. */
const char *symbols_variable(struct module *module, uint64_t address);

/* The address of the symbol with this very name, or 0. `name` must be a literal. */
uint64_t symbols_address(struct module *module, const char *name);
