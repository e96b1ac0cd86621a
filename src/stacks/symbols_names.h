/* The names of functions as people write them. */
#pragma once

#include "base/macros.h"

/* A symbol without mangling, version, parameters, template arguments or clone suffix. */
void name_from_symbol(const char *symbol, char *name, size_t size);

/* Whether a function of this name only passes a call on to a lock, as std::mutex::lock does. */
bool name_is_lock_wrapper(const char *name);
