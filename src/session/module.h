/* Parts of the command that need heavy libraries, and so are loaded only when they are used. */
#pragma once

#include "base/error.h"

/* The address of `symbol` in libsojourn-NAME.so, which then stays loaded. Or NULL. */
const void *module_load(const char *name, const char *symbol, struct error *error);
