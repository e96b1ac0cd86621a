/*
 * The definition that a caller would have been bound to without us.
 *
 * RTLD_NEXT is not enough for a library that may arrive by dlopen. With RTLD_LOCAL it is not in the
 * global scope, and Python packages each bring a copy of libgomp under a name of their own.
 */
#pragma once

#include "base/macros.h"

/* Set `name`, and zero the rest. */
struct provider {
    const char *name;
    void *for_all; /* Once it is known to have been there from the program's start. */
};

/* `caller` is an address in the calling library. NULL if there is no definition. */
void *provider_find(struct provider *provider, const void *caller);

/*
 * Sets `table`, the address of a pointer, to zeroed memory unless it is set. See LARGE_TABLE. False
 * without memory.
 */
bool map_table(void *table, size_t bytes);

/* The slot of a key, which is not 0, in a table that only grows. `count` if there is no room. */
size_t claim_slot(uintptr_t *keys, size_t count, uintptr_t key);
