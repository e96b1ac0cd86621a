#include "runtime/guards/guards.h"

#include <stdlib.h>
#include <string.h>

/* Valgrind preloads a library of its own, and one of its tool's. */
static bool is_preloaded(const char *name)
{
    const char *libraries = getenv("LD_PRELOAD");
    return libraries && strstr(libraries, name);
}

static bool under_valgrind;

bool is_under_thread_checker(void)
{
    under_valgrind = is_preloaded("/vgpreload_core-");
    return under_valgrind &&
           (is_preloaded("/vgpreload_helgrind-") || is_preloaded("/vgpreload_drd-"));
}

bool sjp_is_under_valgrind(void)
{
    return under_valgrind;
}
