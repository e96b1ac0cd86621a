/* The names of functions as people write them. */
#pragma once

#include "base/macros.h"

enum {
    SYMBOL_LIMIT_BYTES = 16 << 10
};

bool name_is_mangled(const char *symbol);

/*
 * A symbol of C, C++ or Rust without its mangling, version or clone suffix. Instances and overloads
 * get different names, unless they are `brief`: those have no parameters or template arguments.
 */
void name_from_symbol(const char *symbol, bool brief, char *name, size_t size);

/*
 * A runtime's string as UTF-8, cut to `size`. Its units are `width` bytes wide: Latin-1, UTF-16 or
 * UTF-32. A lone surrogate is left out, unless it is Python's way to keep a stray byte of a path.
 */
void name_from_units(const void *units, size_t count, size_t width, char *name, size_t size);

/* Whether a function of this name only passes a call on to a lock, as std::mutex::lock does. */
bool name_is_lock_wrapper(const char *name);
