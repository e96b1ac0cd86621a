/* Where the rest of Sojourn is: found relative to the running command, so the tree can be moved. */
#pragma once

#include "base/error.h"

#include <limits.h>

/*
 * The absolute path of `name` among the agents, in LIBDIR/sojourn. SOJOURN_AGENTS names another
 * folder, for tests that mix builds.
 */
int installation_find(const char *name, char path[PATH_MAX], struct error *error);

/*
 * For parts of the command that need heavy libraries, and so are loaded only when they are used:
 * the address of `symbol` in libsojourn-NAME.so, which then stays loaded. Or NULL.
 */
const void *module_load(const char *name, const char *symbol, struct error *error);
